"""Run a config to its results. The commands and the Python API both call this package."""
