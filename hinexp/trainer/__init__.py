"""Fit a method, and rank held-out links with it."""
