"""Runs public benchmarks with fixed splits, and compares with the best published results."""
