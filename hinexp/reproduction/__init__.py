"""The papers' experiments, published results and claims."""
