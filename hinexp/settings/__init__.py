"""Typed config sections for the data and the task. They import no numeric library."""
