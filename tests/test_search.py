"""Tests of range searches, trial budgets, and sweeps over `without` and `train_share`."""

import math
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

import hinexp
from hinexp.config.loading import load_config
from hinexp.config.ranges import Range
from hinexp.experiment.trials import create_trial_sampler
from tests.support import BOOKS, get_cli_error, run_cli, write_config

L2_RANGE_SEARCH = {"method": "ease", "search": {"l2": {"low": 1, "high": 1000, "log": True}}}


class TunableMethod(hinexp.Method):
    rate: float = Field(default=0.1, gt=0)
    size: int | None = None
    fraction: float = Field(default=0.5, ge=0, le=1)
    kind: list[str] = ["a"]


def load_variants(methods, **keys):
    return load_config(BOOKS | {"methods": methods} | keys).variants


def get_first_fit(results, label):
    return results.manifest["rows"][label]["runs"][0]


def run_trials(variant, objective, seed=0):
    trials, methods = create_trial_sampler(variant, seed), []
    while proposed := trials.propose_trials():
        trials.report_objective_values([objective(method) for method in proposed])
        methods += proposed
    return methods


def test_range_search_converges_within_bounds():
    search = {
        "rate": {"low": 1e-5, "high": 10, "log": True},
        "size": {"low": 2, "high": 9},
        "kind": [["a"], ["b"]],
    }
    (variant,) = load_variants({"D": {"method": TunableMethod, "search": search, "trials": 34}})

    def compute_distance(method):
        return abs(math.log10(method.rate) + 3)

    methods = run_trials(variant, lambda method: -compute_distance(method))
    assert len(methods) == 34
    assert (methods[0].rate, methods[0].kind) == (0.1, ["a"])  # the defaults come first
    assert all(1e-5 <= method.rate <= 10 and method.size in range(2, 10) for method in methods)
    minimized, maximized = (
        np.median(list(map(compute_distance, trials[-16:])))
        for trials in (methods, run_trials(variant, compute_distance))
    )
    assert minimized < maximized / 2
    assert run_trials(variant, lambda method: -compute_distance(method), seed=1) != methods


@pytest.mark.parametrize(
    ("search", "trial_count", "expected_count"),
    [
        ({"size": {"low": 1, "high": 20}}, 20, 20),
        ({"size": {"low": 1, "high": 20, "log": True}}, 15, 15),
        ({"size": {"low": 1, "high": 3}, "kind": [["a"], ["b"], ["a"]]}, 20, 6),
        ({"rate": [10, 1e1, 2]}, 20, 2),
    ],
)
def test_search_trials_are_distinct_and_deterministic(search, trial_count, expected_count):
    (variant,) = load_variants(
        {"D": {"method": TunableMethod, "search": search, "trials": trial_count}}
    )
    methods = run_trials(variant, lambda method: method.size or 0)
    assert len(methods) == len(set(map(repr, methods))) == expected_count
    assert run_trials(variant, lambda method: method.size or 0) == methods


def test_search_of_an_exhausted_space_ends_with_a_note(books):
    method_config = {"method": "item_cf", "search": {"neighbours": {"low": 1, "high": 3}}}
    results = hinexp.run(BOOKS | {"methods": {"kNN": method_config}})
    trials = get_first_fit(results, "kNN")["validation"]
    assert sorted(trial["neighbours"] for trial in trials) == [1, 2, 3]
    assert any("kNN: the search ended after 3 of 20" in note for note in results.manifest["notes"])


@given(st.floats(1e-9, 1e6), st.floats(1e-4, 1e2), st.floats(0, 1), st.booleans())
def test_list_rounded_values_matches_round_value(low, relative_width, position, log):
    values = Range(low=low, high=low * (1 + relative_width), log=log)
    rounded = values.list_rounded_values()
    assert values.round_value(low + position * (values.high - low)) in rounded
    assert list(map(values.round_value, rounded[1:-1])) == rounded[1:-1]


@given(st.floats(1e-9, 1e6), st.floats(1e-4, 1e4), st.floats(0, 1), st.booleans())
def test_round_value_stays_in_range_and_near_input(low, relative_width, position, log):
    values = Range(low=low, high=low * (1 + relative_width), log=log)
    value = low + position * (values.high - low)
    assert low <= values.round_value(value) <= values.high
    assert abs(values.round_value(value) - value) <= 0.0051 * (values.high - low)


def test_boundary_value_is_flagged_unless_it_is_the_field_limit():
    search = {"rate": {"low": 1, "high": 1e4, "log": True}, "fraction": {"low": 0, "high": 0.8}}
    (variant,) = load_variants({"D": {"method": TunableMethod, "search": search}})
    assert variant.find_boundary_hyperparameters(TunableMethod(rate=1.5, fraction=0.01)) == ["rate"]
    assert variant.find_boundary_hyperparameters(TunableMethod(rate=2, fraction=0.79)) == [
        "fraction"
    ]
    assert variant.find_boundary_hyperparameters(TunableMethod(rate=6000, fraction=0.5)) == []


def test_larger_trial_budget_reuses_earlier_trials(books):
    def run(trials):
        write_config(methods={"EASE": L2_RANGE_SEARCH}, trials=trials)
        messages = run_cli("run", "books.yaml", "--no-report").stderr
        return messages, get_first_fit(hinexp.Results.load("results/books"), "EASE")

    _, short = run(10)
    messages, longer = run(13)
    assert longer["validation"][:10] == short["validation"]
    assert len(longer["validation"]) == 13
    reused = int(messages.split("Reused ")[1].split()[0])
    assert reused >= len({trial["l2"] for trial in short["validation"]})
    best = max(longer["validation"], key=lambda trial: trial["ndcg@10"])
    assert longer["chosen"] == {"l2": best["l2"]}
    # The reported value is the one that was used.
    fixed = hinexp.run(BOOKS | {"methods": {"EASE": {"method": "ease", "l2": best["l2"]}}})
    np.testing.assert_allclose(fixed.table, hinexp.Results.load("results/books").table, rtol=1e-9)


def test_experiment_trial_budget_applies_to_all_methods(books):
    methods = {
        "range": L2_RANGE_SEARCH,
        "long list": {"method": "ease", "search": {"l2": list(range(1, 30))}},
        "short list": {"method": "ease", "search": {"l2": [1, 2]}},
        "method budget": L2_RANGE_SEARCH | {"trials": 2},
    }
    results = hinexp.run(BOOKS | {"methods": methods, "trials": 3})
    trials = {label: get_first_fit(results, label)["validation"] for label in methods}
    assert list(map(len, trials.values())) == [3, 3, 2, 2]
    assert len({trial["l2"] for trial in trials["long list"]}) == 3


def test_fit_supports_range_search(books):
    model = hinexp.fit(BOOKS | {"methods": {"EASE": L2_RANGE_SEARCH}, "trials": 2}, "EASE")
    assert 1 <= model.method.l2 <= 1000


def test_range_search_without_optuna_names_the_extra(books, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert ".[tune]" in get_cli_error("run", write_config(methods={"EASE": L2_RANGE_SEARCH}))


@pytest.mark.parametrize(
    ("method_config", "message"),
    [
        ({"search": {"rate": {"low": 2, "high": 1}}}, "search.rate: low must be below high"),
        ({"search": {"rate": {"low": 0, "high": 1, "log": True}}}, "above 0"),
        ({"search": {"rate": {"min": 1, "high": 2}}}, "unknown key 'min'"),
        ({"search": {"rat": {"low": 1, "high": 2}}}, "Did you mean 'rate'"),
        ({"search": {"fraction": {"low": 0, "high": 2}}}, "less than or equal to 1"),
        ({"search": {"size": {"low": 0.5, "high": 2}}}, "integer"),
        ({"search": {"kind": {"low": 1, "high": 2}}}, "no number"),
        ({"search": {"rate": {"low": 1, "high": 2}}, "trials": 10**9}, "the limit is 10,000"),
        ({"search": {"without": ["genre"]}}, "swept, but not searched"),
        ({"trials": 5}, "needs a search"),
        ({"sweep": {"rate": "each"}}, "Only without"),
        ({"sweep": {"without": ["genres"]}}, "Did you mean 'genre'"),
        ({"sweep": {"without": ["rated"]}}, "is the task"),
        ({"sweep": {"train_share": [0.5, 50]}}, "less than or equal to 1"),
    ],
)
def test_invalid_search_is_rejected_before_loading_data(method_config, message):
    with pytest.raises(hinexp.UserError, match=message):
        load_variants({"D": {"method": TunableMethod} | method_config})


def test_hyperparameter_named_like_method_key_is_rejected():
    class Sampler(hinexp.Method):
        train_share: float = 0.1

    with pytest.raises(hinexp.UserError, match="Rename"):
        load_variants({"S": {"method": Sampler, "train_share": 0.5}})


def test_sweep_without_each_matches_explicit_ablations(books):
    swept = hinexp.run(BOOKS | {"methods": {"W": {"method": "ppr", "sweep": {"without": "each"}}}})
    explicit_methods = {
        "W": "ppr",
        "W (without genre)": {"method": "ppr", "without": "genre"},
        "W (without friend)": {"method": "ppr", "without": "friend"},
    }
    assert swept.table.equals(hinexp.run(BOOKS | {"methods": explicit_methods}).table)
    assert swept.table["auc"].nunique() == 3


def test_sweep_over_without_extends_method_without():
    method_config = {"method": "ppr", "without": "genre", "sweep": {"without": "each"}}
    excluded_relations = [variant.config.without for variant in load_variants({"W": method_config})]
    assert excluded_relations == [["genre"], ["genre", "friend"]]
