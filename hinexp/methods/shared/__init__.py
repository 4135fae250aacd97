"""Base classes and algorithms that several methods use."""
