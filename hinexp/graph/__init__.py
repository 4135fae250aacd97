"""The typed graph: its schema, its links, and helpers for sparse matrices."""
