"""Upper limits on hyperparameters apply neither to mere caps nor to stored models."""

from pathlib import Path

import pandas as pd
import pytest

import hinexp
from hinexp.config.loading import load_config
from hinexp.methods.base import parse_method
from hinexp.support.serialization import load_archive, serialize_archive
from tests.support import BOOKS, ROOT, compute_scores, create_full_training, create_random_network

MODEL_DIRECTORY = ROOT / "tests" / "format_2" / "models"


def write_modified_model(name, **hyperparameters):
    """Copy the stored model `name` with other `hyperparameters`, and return the copy's path."""
    contents, path = load_archive(MODEL_DIRECTORY / f"{name}.npz"), Path("modified.npz")
    contents["method"] |= hyperparameters
    path.write_bytes(serialize_archive(contents))
    return path


@pytest.mark.parametrize("name", ["bpr", "simgcl"])
@pytest.mark.parametrize(
    "hyperparameters",
    [
        {"epochs": 10**30, "check_every": 1, "patience": 1},
        {"epochs": 2, "check_every": 10**30, "patience": 10**30},
    ],
)
def test_early_stopping_accepts_caps_of_any_size(name, hyperparameters):
    config = {"method": name, "factors": 2, **hyperparameters}
    load_config(BOOKS | {"methods": {"M": config}})
    state = parse_method(config).learn(create_full_training(create_random_network(0)), 0)
    assert 1 <= state["epochs"] < 100


@pytest.mark.parametrize(
    ("config", "key"),
    [
        ({"method": "nmf", "factors": 2}, "iterations"),
        ({"method": "rp3beta"}, "neighbours"),
        ({"method": "bpr", "epochs": 1}, "batch"),
        ({"method": "simgcl", "epochs": 1}, "contrast_batch"),
    ],
)
def test_unreached_cap_is_accepted_and_changes_no_score(config, key):
    training = create_full_training(create_random_network(0))
    expected, actual = (compute_scores(training, **config, **{key: cap}) for cap in (10**5, 10**12))
    assert (actual == expected).all()


def test_epochs_are_limited_without_early_stopping():
    config = {"method": "bpr", "epochs": 1_000_001, "patience": 0}
    with pytest.raises(hinexp.UserError, match=r"epochs=1,000,001 .* 1,000,000"):
        load_config(BOOKS | {"methods": {"M": config}})


@pytest.mark.parametrize(
    ("name", "hyperparameters"),
    [
        ("lightgcn", {"layers": 101}),
        ("simgcl", {"epochs": 2 * 10**6, "patience": 0, "contrast_batch": 10**12}),
        ("lfm", {"negatives": 1001, "factors": 20_001}),
        ("nmf", {"factors": 20_001, "iterations": 10**9}),
        ("ppr", {"max_sweeps": 10**9}),
        ("item_cf", {"neighbours": 10**12}),
    ],
)
def test_stored_model_past_a_limit_loads_and_saves_unchanged(name, hyperparameters):
    hinexp.load_model(write_modified_model(name, **hyperparameters)).save("again.npz")
    model = hinexp.load_model("again.npz")
    assert hyperparameters.items() <= model.method.serialize_config().items()
    expected = hinexp.load_model(MODEL_DIRECTORY / f"{name}.npz").recommend(k=3)
    pd.testing.assert_frame_equal(model.recommend(k=3), expected)


def test_stored_model_with_a_nested_method_past_a_limit_loads():
    base = load_archive(MODEL_DIRECTORY / "lightgcn.npz")
    path = write_modified_model("mmr", base=base["method"] | {"layers": 101})
    contents = load_archive(path)
    contents["state"]["base"] = base["state"]
    path.write_bytes(serialize_archive(contents))
    model = hinexp.load_model(path)
    assert model.method.base.layers == 101 and len(model.recommend(k=1))


def test_stored_model_with_a_long_meta_path_loads():
    path = ["rated", "~rated"] * 51 + ["rated"]
    assert len(hinexp.load_model(write_modified_model("path", path=path)).recommend(k=1))


@pytest.mark.parametrize(
    ("name", "hyperparameters", "message"),
    [
        ("hetelearn", {"steps": 10**8}, "damaged: steps=100,000,000"),
        ("lightgcn", {"layers": 10**8}, "damaged: layers=100,000,000"),
        ("lightgcn", {"layers": 101, "rate": 5}, "damaged"),
        ("lightgcn", {"layers": -1}, "damaged"),
        ("mmr", {"depth": 10**8}, "damaged"),
    ],
)
def test_stored_model_with_an_impossible_value_is_rejected(name, hyperparameters, message):
    with pytest.raises(hinexp.UserError, match=message):
        hinexp.load_model(write_modified_model(name, **hyperparameters))


@pytest.mark.parametrize("guides", [[["rated"]] * 101, [["rated", "~rated"] * 51 + ["rated"]]])
def test_stored_pathrank_model_past_the_guide_limits_loads(guides):
    assert len(hinexp.load_model(write_modified_model("pathrank", guides=guides)).recommend(k=1))
