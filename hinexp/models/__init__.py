"""Saved models, recommendations and explanations."""
