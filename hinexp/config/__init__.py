"""Loading, merging and validation of experiment configs."""
