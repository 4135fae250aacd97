"""Synthetic relations and helpers that HeteBlend's test files share."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import hinexp
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.retrieval.model import compute_signal_readers
from hinexp.methods.blend.signals.context import SignalContext
from tests.support import create_full_training


def build_relation(source, target, data, **keys):
    """Describe a relation from a matrix, or from a list of (from, to) or (from, to, time)."""
    if isinstance(data, list):
        data = pd.DataFrame(data, columns=["from", "to", "time"][: len(data[0])])
        keys["columns"] = {name: name for name in data.columns}
    return {"from": source, "to": target, "data": data, **keys}


def build_genre_relations(user_count=150, item_count=240, genre_count=8, density=0.15):
    """Each user rates items of one genre, and lives in a town where all prefer that genre."""
    rng = np.random.default_rng(0)
    user_genres = np.arange(user_count) % genre_count
    item_genres = np.arange(item_count) % genre_count
    is_sampled = rng.random((user_count, item_count)) < density
    rated = (user_genres[:, None] == item_genres) & is_sampled
    return {
        "rated": build_relation("user", "item", rated * 1),
        "genre": build_relation("item", "genre", np.eye(genre_count)[item_genres]),
        "town": build_relation("user", "town", np.eye(genre_count)[user_genres]),
    }


def build_noise_relations(count, item_count=240):
    """Build `count` uninformative relations: random labels, and random links between items."""
    rng = np.random.default_rng(1)
    relations = {}
    for index in range(count):
        if index % 2:
            links = (rng.random((item_count, item_count)) < 0.004) * 1
            relations[f"a{index}"] = build_relation("item", "item", links, directed=True)
        else:
            labels = np.eye(20)[rng.integers(20, size=item_count)]
            relations[f"a{index}"] = build_relation("item", "label", labels)
    return relations


def draw_random_pairs(user_count, item_count, items_per_user):
    rng = np.random.default_rng(1)
    users = range(user_count)
    return sorted(
        {(user, item) for user in users for item in rng.choice(item_count, items_per_user)}
    )


def build_training(relations):
    return create_full_training(hinexp.build_network(relations).network)


def get_node_numbers(training, node_type):
    """Return the id of each node as an integer. Node indices follow the ids as text."""
    return np.array(training.network.nodes[node_type].ids, int)


def build_context(training, has_global_cutoff=False, **hyperparameters):
    return SignalContext(training, 0, has_global_cutoff, Hyperparameters(**hyperparameters))


def compute_dense_signal(context, signal, queries):
    """Return the normalised values for the block `queries`: `(query_count, target_count)`."""
    (read_values,) = compute_signal_readers(context, [signal], queries)
    return read_values(np.arange(len(queries))[:, None], np.arange(context.target_count)[None])


def convert_to_dense(frontier, column_count):
    """Convert the three CSR arrays of `frontier` to a dense matrix, summing duplicates."""
    starts, columns, weights = frontier
    arrays = weights, columns.astype(int), starts.astype(int)
    return csr_array(arrays, shape=(len(starts) - 1, column_count)).toarray()
