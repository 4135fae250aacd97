"""Writes tiny synthetic data in the layout of each benchmark's files."""

import numpy as np
from scipy.sparse import csr_array, save_npz

USER_COUNT, ITEM_COUNT = 30, 40


def _sample_partitions(rng):
    """Return each user's training, validation and test items. Even users prefer even items."""
    partitions = [], [], []
    for user in range(USER_COUNT):
        weights = np.where(np.arange(ITEM_COUNT) % 2 == user % 2, 9.0, 1.0)
        items = rng.choice(ITEM_COUNT, 10, replace=False, p=weights / weights.sum()).tolist()
        for partition, partition_items in zip(
            partitions, (items[:7], items[7:8], items[8:]), strict=True
        ):
            partition.append(partition_items)
    return partitions


def _format_rows(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def _list_pairs(partition):
    return [(user, item) for user, items in enumerate(partition) for item in items]


def _format_adjacency_lists(partition):
    return _format_rows(([user, *items] for user, items in enumerate(partition)), " ")


def _format_counted_lists(partition):
    return _format_rows(([len(items), *items] for items in partition), " ")


def _format_attributes(node_count, first_id=1, separator="\t"):
    return _format_rows(
        ((node + first_id, node % 4 + first_id) for node in range(node_count)), separator
    )


def write_benchmarks(root):
    train, validation, test = _sample_partitions(np.random.default_rng(0))
    split_files = {
        "train.txt": _format_adjacency_lists(train),
        "test.txt": _format_adjacency_lists(test),
    }
    friends = _format_rows((user, (user + 1) % USER_COUNT + 1) for user in range(1, USER_COUNT + 1))
    item_attributes, user_attributes = (
        _format_attributes(ITEM_COUNT),
        _format_attributes(USER_COUNT),
    )
    recbole_header, boxgnn_header = "user_id:token\titem_id:token\trating:float\n", "userID\titemID"
    boxgnn_files = {
        "train.txt": f"{boxgnn_header}\ttagID\n"
        + _format_rows((u, i, i % 4) for u, i in _list_pairs(train)),
        "val.txt": f"{boxgnn_header}\n" + _format_rows(_list_pairs(validation)),
        "test.txt": f"{boxgnn_header}\n" + _format_rows(_list_pairs(test)),
    }
    datasets = {
        "ihgcl-amazon": split_files
        | {
            f"item_{kind}.dat": _format_attributes(ITEM_COUNT, 0, ",")
            for kind in ("view", "category", "brand")
        },
        "ihgcl-lastfm": split_files
        | {"artist_tag.dat": item_attributes, "user_user(original).dat": friends},
        "ihgcl-yelp": split_files
        | {f"business_{kind}.dat": item_attributes for kind in ("category", "city")}
        | {"user_compliment.dat": user_attributes, "user_user.dat": friends},
        "ihgcl-douban-book": split_files
        | {f"book_{kind}.dat": item_attributes for kind in ("author", "publisher", "year")}
        | {"user_location.dat": user_attributes, "user_user.dat": friends},
        "lightkg-lastfm": {
            f"lastfm.{name}.inter": recbole_header
            + _format_rows((*pair, 1.0) for pair in _list_pairs(partition))
            for name, partition in {"train": train, "valid": validation, "test": test}.items()
        }
        | {
            "lastfm.link": "item_id:token\tentity_id:token\n"
            + _format_rows((item, 100 + item) for item in range(ITEM_COUNT)),
            "lastfm.kg": "head_id:token\trelation_id:token\ttail_id:token\n"
            + _format_rows((100 + item, f"kind{item % 2}", item % 4) for item in range(ITEM_COUNT)),
        },
        "youshu": {
            f"user_bundle_{name}.txt": _format_rows(_list_pairs(partition))
            for name, partition in {"train": train, "tune": validation, "test": test}.items()
        }
        | {
            "user_item.txt": _format_attributes(USER_COUNT, 0),
            "bundle_item.txt": _format_attributes(ITEM_COUNT, 0),
        },
        "boxgnn-lastfm": boxgnn_files,
        "boxgnn-movielens": boxgnn_files,
        "citeulike-a": {
            "cf-train-10-users.dat": _format_counted_lists(train),
            "cf-test-10-users.dat": _format_counted_lists(test),
            "item-tag.dat": _format_counted_lists([item % 4] for item in range(ITEM_COUNT)),
            "citations.dat": _format_counted_lists(
                [[], *([item - 1] for item in range(1, ITEM_COUNT))]
            ),
        },
        "kgat-amazon-book": split_files | {"test.txt": _format_adjacency_lists([[], *test[1:]])},
    }
    for dataset, files in datasets.items():
        (root / dataset).mkdir(parents=True)
        for name, text in files.items():
            (root / dataset / name).write_text(text)
    entities = np.hstack([np.eye(ITEM_COUNT), np.eye(4)[np.arange(ITEM_COUNT) % 4]])
    save_npz(root / "kgat-amazon-book" / "kg_feat.npz", csr_array(entities))
    return root
