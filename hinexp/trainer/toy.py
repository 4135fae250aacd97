"""The toy network of the examples in the methods' docstrings.

Ann, Bob and Cem read science fiction, and Dee, Eve and Fay the classics. Of the three books that
Ann has not read, Emma has the most readers, and Solaris is in her genre.
"""

import numpy as np
import pandas as pd

from hinexp.loader.frames import build_network
from hinexp.methods.base import Method
from hinexp.settings.task import Task
from hinexp.splitter.rules.base import parse_split
from hinexp.splitter.training import Training

BOOKS_BY_READER = {
    "Ann": ["Dune", "Ubik"],
    "Bob": ["Dune", "Ubik", "Solaris"],
    "Cem": ["Dune", "Solaris", "Emma"],
    "Dee": ["Emma", "Ulysses"],
    "Eve": ["Emma", "Ulysses"],
    "Fay": ["Emma"],
}
BOOKS_BY_GENRE = {"science fiction": ["Dune", "Ubik", "Solaris"], "classic": ["Emma", "Ulysses"]}


def build_toy_training() -> Training:
    """Return readers (R), books (B) and genres (G), with the relations `read` and `genre`."""
    read = [(reader, book) for reader, books in BOOKS_BY_READER.items() for book in books]
    genres = [(book, genre) for genre, books in BOOKS_BY_GENRE.items() for book in books]
    relations = {
        "read": {
            "from": "reader",
            "to": "book",
            "data": pd.DataFrame(read, columns=["reader", "book"]),
        },
        "genre": {
            "from": "book",
            "to": "genre",
            "data": pd.DataFrame(genres, columns=["book", "genre"]),
        },
    }
    return Training.from_network(
        build_network(relations).network, Task(relation="read"), parse_split({})
    )


def recommend_books(method: Method, reader: str) -> dict[str, float]:
    """Fit `method`, and return the rounded scores of `reader`'s unread books, highest first."""
    training = build_toy_training()
    nodes = training.network.nodes
    query = np.array(nodes["reader"].find_indices([reader]))
    scores = method.scorer(method.learn(training, 0), training)(query)[0]
    unread = np.flatnonzero(training.candidates(query)[0]).tolist()
    ranked = sorted(unread, key=lambda book: -scores[book])
    return {nodes["book"].ids[book]: round(float(scores[book]), 3) for book in ranked}


def first_choice(method: Method, reader: str) -> str:
    """Fit `method`, and return the top-ranked unread book of `reader`."""
    return next(iter(recommend_books(method, reader)))
