"""Rankings from scores, metrics from rankings, and significance tests."""
