"""The random walk engine: sparse products, fixed points and adjoints on blocks of queries."""
