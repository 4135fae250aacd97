"""Independent random streams derived from one seed."""

import hashlib

import numpy as np


def create_rng(seed: int, *name: str | int) -> np.random.Generator:
    """Return the generator of the stream `name` under `seed`.

    It differs from every `default_rng(seed)` and `default_rng([seed, n])`.
    """
    words = np.frombuffer(hashlib.sha256(repr(name).encode()).digest(), "<u4")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=words.tolist()))
