"""The `repeat/` subdirectory of a run: all that is needed to repeat it, except the data."""
