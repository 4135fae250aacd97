"""The data structures and algorithms that the signal families are built from."""
