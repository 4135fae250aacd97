"""The metric values of a run, its manifest, and the results directory that stores them."""
