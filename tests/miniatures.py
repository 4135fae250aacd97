"""Tiny synthetic files in the layouts of the real data sets."""

import numpy as np
import pandas as pd
from scipy.io import savemat
from scipy.sparse import csc_matrix

from hinexp.loader.synthetic import generate_tables
from hinexp.settings.data import Synthetic

TINY_MEETUP = {
    "users": 90,
    "groups": 16,
    "events": 110,
    "tags": 30,
    "venues": 6,
    "active_users": 70,
    "activity": 1.5,
}


def write_miniatures(root):
    for name, write in {
        "meetup-ca": _write_meetup_california,
        "meetup-nyc": _write_meetup_new_york,
        "restaurant": _write_restaurant,
        "hetrec-movielens": _write_hetrec,
        "ml-100k": _write_movielens,
    }.items():
        (root / name).mkdir()
        write(root / name, np.random.default_rng(0))
    return root


def _sample_pairs(rng, columns, sources, targets, degree):
    rows = [
        (source, target)
        for source in range(1, sources + 1)
        for target in 1 + rng.choice(targets, degree, replace=False)
    ]
    return pd.DataFrame(rows, columns=columns)


def _sample_ratings(rng, columns):
    pairs = _sample_pairs(rng, columns[:2], 25, 40, 18)
    extra_columns = [
        rng.integers(1, 6, len(pairs)),
        10**12 + 1000 * rng.integers(10**6, size=len(pairs)),
    ]
    return pairs.assign(**dict(zip(columns[2:], extra_columns, strict=True)))


def _write_meetup_california(directory, rng):
    tables = generate_tables(Synthetic(**TINY_MEETUP))
    (directory / "CA" / "test").mkdir(parents=True)
    events = tables["event_venue.csv"].assign(time=0).merge(tables["group_event.csv"])
    lines = {"events.txt": [" ".join(map(str, row)) for row in events.to_numpy()]}
    for first, second, file in (
        ("user", "group", "user_group"), ("user", "tag", "user_tag"),
        ("group", "tag", "group_tag"), ("event", "user", "user_event"),
    ):  # fmt: skip
        lists = tables[f"{file}.csv"].groupby(first)[second]
        lines[f"{first}_{second}s.txt"] = [" ".join(map(str, [key, *ids])) for key, ids in lists]
    for name, rows in lines.items():
        (directory / name).write_text("\n".join(rows[::2]))
        (directory / "CA" / "test" / name).write_text("\n".join(rows[1::2]))


def _write_meetup_new_york(directory, rng):
    tables = generate_tables(Synthetic(**TINY_MEETUP))
    order = "user_group user_event user_tag group_event group_tag event_venue"
    structs = {}
    for half, struct in enumerate(("trainStrct", "testStrct")):
        cells = np.empty(6, object)
        for index, name in enumerate(order.split()):
            pairs = tables[f"{name}.csv"].to_numpy()[half::2]
            cells[index] = csc_matrix((np.ones(len(pairs)), pairs.T))
        structs[struct] = {"relation": cells}
    savemat(directory / "MeetUpData.mat", structs)


def _write_restaurant(directory, rng):
    ratings = _sample_pairs(rng, ["userID", "placeID"], 25, 30, 12)
    ratings.assign(rating=rng.integers(3, size=len(ratings))).to_csv(
        directory / "rating_final.csv", index=False
    )
    for name, columns in {
        "usercuisine": ["userID", "Rcuisine"],
        "userpayment": ["userID", "Upayment"],
        "chefmozcuisine": ["placeID", "Rcuisine"],
        "chefmozaccepts": ["placeID", "Rpayment"],
        "chefmozparking": ["placeID", "parking_lot"],
    }.items():
        _sample_pairs(rng, columns, 25, 5, 2).to_csv(directory / f"{name}.csv", index=False)


def _write_hetrec(directory, rng):
    tags = _sample_pairs(rng, ["movieID", "tagID"], 40, 30, 12)
    ratings = _sample_ratings(rng, ["userID", "movieID", "rating", "timestamp"])
    times = {
        "userID": rng.integers(1, 26, len(tags)),
        "timestamp": 10**12 + rng.integers(10**9, size=len(tags)),
    }
    for name, table in {
        "movies.dat": pd.DataFrame({"id": range(1, 41), "title": [f"Café {n}" for n in range(40)]}),
        "tags.dat": pd.DataFrame({"id": range(1, 36), "value": [f"tag {n}" for n in range(35)]}),
        "movie_tags.dat": tags.assign(tagWeight=rng.integers(1, 3, len(tags))),
        "user_taggedmovies-timestamps.dat": tags.assign(**times),
        "user_ratedmovies-timestamps.dat": ratings,
        "ratings_38_users.dat": ratings[ratings["userID"] < 15],
        "movie_genres.dat": _sample_pairs(rng, ["movieID", "genre"], 40, 5, 2),
        "movie_directors.dat": _sample_pairs(rng, ["movieID", "directorID"], 40, 15, 1),
        "movie_actors.dat": _sample_pairs(rng, ["movieID", "actorID"], 40, 50, 3),
        "movie_countries.dat": _sample_pairs(rng, ["movieID", "country"], 40, 3, 1),
    }.items():
        table.to_csv(
            directory / name, sep="\t", index=False, encoding="latin-1", lineterminator="\r\n"
        )


def _write_movielens(directory, rng):
    _sample_ratings(rng, list("abcd")).to_csv(
        directory / "u.data", sep="\t", index=False, header=False
    )
    flags = ["|".join(map(str, row)) for row in rng.integers(2, size=(40, 19))]
    movies = [
        f"{n + 1}|Café {n}{', The' * (n % 4 == 0)}|01-Jan-1995||address|{genres}"
        for n, genres in enumerate(flags)
    ]
    (directory / "u.item").write_text("\n".join(movies), "latin-1")
    (directory / "u.user").write_text(
        "\n".join(f"{n + 1}|30|F|job {n % 4}|12345" for n in range(25))
    )
