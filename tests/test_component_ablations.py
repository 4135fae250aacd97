"""`without` applied to a method's own components."""

from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

import hinexp
from hinexp.config.loading import load_config
from hinexp.support.errors import UserError
from tests.support import BOOKS


class Mixture(hinexp.Method):
    """Item co-occurrence plus popularity."""

    weight: float = 1
    damping: float = 0
    prior: bool = True
    centered: bool = False

    ablations: ClassVar = {"neighbours": {"weight": 0}}

    def scorer(self, state, training):
        links = training.links
        prior = self.prior * links.sum(axis=0) / (1 + self.damping)
        return lambda queries: self.weight * (links[queries] @ links.T @ links).toarray() + prior


def build_config(method=Mixture, **keys):
    return BOOKS | {"methods": {"M": {"method": method, **keys}}}


def load_variants(method=Mixture, **keys):
    return {
        variant.label: variant for variant in load_config(build_config(method, **keys)).variants
    }


def declare_ablations(ablations):
    return type("Declared", (Mixture,), {"ablations": ablations, "__module__": __name__})


def test_without_separates_relations_from_components():
    variant = load_variants(without=["prior", "genre", "neighbours"], weight=3)["M"]
    assert variant.grid == [Mixture(weight=0, prior=False)]
    assert variant.config.without == ["genre"]


def test_without_accepts_boolean_hyperparameter_of_built_in_method():
    variants = load_variants("heteblend", sweep={"without": [[], "rerank", ["rerank", "genre"]]})
    assert {label: variant.grid[0].rerank for label, variant in variants.items()} == {
        "M": True,
        "M (without rerank)": False,
        "M (without rerank+genre)": False,
    }


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, ["nothing", "genre", "friend", "neighbours"]),
        ({"weight": 0}, ["nothing", "genre", "friend"]),
        ({"without": "neighbours"}, ["neighbours", "neighbours+genre", "neighbours+friend"]),
        ({"weight": 0, "search": {"weight": [0, 1]}}, ["nothing", "genre", "friend", "neighbours"]),
    ],
)
def test_each_adds_enabled_declared_components(keys, expected):
    variants = load_variants(sweep={"without": "each"}, **keys)
    assert [variant.swept["without"] for variant in variants.values()] == expected


def test_hyperparameter_fixed_by_component_is_not_searched():
    search = {"weight": {"low": 1, "high": 2}, "damping": [0, 1]}
    variant = load_variants(without="neighbours", search=search)["M"]
    assert variant.grid == [Mixture(weight=0), Mixture(weight=0, damping=1)]
    assert variant.config.trial_count == 2
    assert variant.build_method({"damping": 5}) == Mixture(weight=0, damping=5)


def test_component_overrides_swept_hyperparameter():
    variants = load_variants(sweep={"weight": [2], "without": [[], "neighbours"]})
    assert [variant.grid[0].weight for variant in variants.values()] == [2, 0]


@pytest.mark.parametrize(
    ("ablations", "keys", "message"),
    [
        ({"genre": {"weight": 0}}, {"without": "genre"}, "both a relation and a component"),
        ({"genre": {"weight": 0}}, {"sweep": {"without": "each"}}, "both a relation and a comp"),
        ({}, {"without": "priors"}, "unknown relation 'priors'.* components .*: prior, centered"),
        ({}, {"without": "weight"}, "unknown relation 'weight'"),
        ({}, {"sweep": {"without": [[], "centered"]}}, "centered is already disabled"),
        ({}, {"without": "prior", "sweep": {"prior": [True]}}, "prior is fixed by `without`"),
        ({"a": {"wieght": 0}}, {"without": "a"}, "ablations.a: .*Did you mean 'weight'"),
        ({"a": {"weight": "x"}}, {"without": "a"}, "weight: input should be a valid number"),
        ({"a": {}}, {"without": "a"}, "ablations.a: expected a non-empty mapping"),
        (["prior"], {"sweep": {"without": "each"}}, "ablations: expected a mapping"),
        (
            {"a": {"weight": 0}, "b": {"weight": 2}},
            {"without": ["a", "b"]},
            "b sets weight=2, but another component sets weight=0",
        ),
    ],
)
def test_invalid_component_is_rejected(ablations, keys, message):
    with pytest.raises(UserError, match=message):
        load_variants(declare_ablations(ablations), **keys)


def test_ablated_variant_equals_explicit_hyperparameters_and_is_tested_against_full(books):
    config = build_config(
        sweep={"without": [[], "neighbours"]}, search={"weight": [1, 2]}, trials=2
    )
    config["methods"]["Explicit"] = {"method": Mixture, "weight": 0}
    results = hinexp.run(config | {"metrics": ["ndcg@10"]}, out="out")
    table = results.metrics.set_index("method")
    ablated = table.loc["M (without neighbours)"]
    assert ablated["mean"] == table.loc["Explicit", "mean"] != table.loc["M", "mean"]
    assert ablated["compared_to"] == "M"
    assert np.isfinite(ablated["p_value"])
    assert "without neighbours" in Path(results.folder, "figures/ablation.svg").read_text("utf-8")


def test_fitted_model_of_ablated_variant_survives_saving(books):
    config = build_config("content_knn", sweep={"without": [[], ["idf", "friend"]]})
    hinexp.fit(config, "M (without idf+friend)").save("model")
    model = hinexp.load_model("model")
    assert (model.method.idf, list(model.without)) == (False, ["friend"])
    assert len(model.recommend("red-owl")) > 0
