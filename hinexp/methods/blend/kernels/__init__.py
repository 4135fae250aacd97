"""HeteBlend's numba kernels. `tests/test_heteblend_kernels.py` has a NumPy reference for each.

    propagation.py   prunes a frontier to a budget, and multiplies it by a sparse matrix
    scores.py        normalises a signal and adds its log features to the scores
    sequences.py     collects the events near a query's targets in other queries' histories
    embeddings.py    compares candidates with a query in a quantised embedding

Kernels do not check bounds.
"""
