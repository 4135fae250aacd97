"""Performance benchmarks. Run `python -m benchmarks [PART ...]`; `__main__` lists the parts."""
