"""Propose the trials of a search, deterministically from the seed and the earlier trials."""

import math
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

from hinexp.config.method_variants import MethodVariant
from hinexp.config.ranges import Range
from hinexp.methods.base import Method
from hinexp.support.errors import UserError
from hinexp.support.randomness import create_rng

ROUND_SIZE = 4
"""The number of trials per round. It is fixed, so that no result depends on the worker count."""
STARTUP_TRIAL_COUNT = 8
"""The number of random trials before the sampler uses the objective values."""
MAX_REPEATED_PROPOSALS = 3
"""After this many consecutive proposals of earlier trials, an untried point is drawn at random."""

Point = tuple[float, ...]
"""For each searched hyperparameter: its value in a range, or its index in a list."""


class TrialSampler(Protocol):
    """A source of distinct trials."""

    remaining_count: int
    """An upper bound on the trials that have not been proposed yet."""

    def propose_trials(self) -> list[Method]:
        """Return the trials of the next round, which can run in parallel. Empty at the end."""

    def report_objective_values(self, objective_values: Sequence[float]) -> None:
        """Record `objective_values` for the round. Higher is better; a failure has -inf."""


def create_trial_sampler(variant: MethodVariant, seed: int) -> TrialSampler:
    """Return a TPE sampler if `variant` has ranges, else a grid sampler, seeded by `seed`."""
    return RangeSampler(variant, seed) if variant.config.has_ranges else GridSampler(variant, seed)


class GridSampler:
    """Every point of the grid in one round, or a random subset if the budget is smaller."""

    def __init__(self, variant: MethodVariant, seed: int) -> None:
        # A list may name a value twice, or in two spellings such as 10 and 1e1.
        grid = list(
            {
                repr(variant.get_searched_hyperparameters(method)): method
                for method in variant.grid
            }.values()
        )
        order = create_rng(seed, "grid").permutation(len(grid))
        self._pending = [grid[index] for index in sorted(order[: variant.config.trial_count])]
        self.remaining_count = len(self._pending)

    def propose_trials(self) -> list[Method]:
        proposed, self._pending, self.remaining_count = self._pending, [], 0
        return proposed

    def report_objective_values(self, objective_values: Sequence[float]) -> None:
        pass


class RangeSampler:
    """Optuna's tree-structured Parzen estimator (Bergstra et al., NIPS 2011).

    The study lives in memory. A second run proposes the same trials, and finds them in the cache.
    """

    def __init__(self, variant: MethodVariant, seed: int) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            sampler = optuna.samplers.TPESampler(
                seed=int(create_rng(seed, "ranges").integers(2**31)),
                n_startup_trials=STARTUP_TRIAL_COUNT,
                multivariate=True,
                constant_liar=True,  # keeps the trials of one round apart
            )
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._variant, self._rng = variant, create_rng(seed, "untried points")
        self._space = {
            key: values if isinstance(values, Range) else _remove_duplicates(values)
            for key, values in variant.config.search.items()
        }
        self._study.enqueue_trial(self._get_default_parameters())
        self.remaining_count = variant.config.trial_count
        self._tried: set[Point] = set()
        self._running: list[Any] = []

    def propose_trials(self) -> list[Method]:
        self._running = []
        methods: list[Method] = []
        while self.remaining_count and len(methods) < ROUND_SIZE:
            point = self._start_distinct_trial()
            if point is None:
                self.remaining_count = 0
            else:
                self.remaining_count -= 1
                methods.append(self._build_method(point))
        return methods

    def report_objective_values(self, objective_values: Sequence[float]) -> None:
        for trial, objective_value in zip(self._running, objective_values, strict=True):
            self._study.tell(trial, objective_value)

    def _start_distinct_trial(self) -> Point | None:
        """Start a trial at an untried point and return that, or None if all points are tried."""
        from optuna.trial import TrialState

        for _attempt in range(MAX_REPEATED_PROPOSALS):
            trial, point = self._ask_sampler()
            if point not in self._tried:
                break
            self._study.tell(trial, state=TrialState.FAIL)  # the sampler ignores failed trials
        else:
            if len(self._tried) >= math.prod(map(len, self._coordinates)):
                return None
            point = self._sample_untried_point()
            self._study.enqueue_trial(dict(zip(self._space, point, strict=True)))
            trial, _ = self._ask_sampler()
        self._tried.add(point)
        self._running.append(trial)
        return point

    def _ask_sampler(self) -> tuple[Any, Point]:
        trial = self._study.ask()
        return trial, tuple(self._suggest_coordinate(trial, key) for key in self._space)

    def _suggest_coordinate(self, trial: Any, key: str) -> float:
        values = self._space[key]
        if not isinstance(values, Range):
            # By index, since Optuna takes only plain values as choices.
            return int(trial.suggest_categorical(key, list(range(len(values)))))
        if self._variant.grid[0].get_number_type(key) is int:
            return int(trial.suggest_int(key, int(values.low), int(values.high), log=values.log))
        return values.round_value(trial.suggest_float(key, values.low, values.high, log=values.log))

    @cached_property
    def _coordinates(self) -> list[Sequence[float]]:
        """For each hyperparameter, all that `_suggest_coordinate` can return."""
        coordinates: list[Sequence[float]] = []
        for key, values in self._space.items():
            if not isinstance(values, Range):
                coordinates.append(range(len(values)))
            elif self._variant.grid[0].get_number_type(key) is int:
                coordinates.append(range(int(values.low), int(values.high) + 1))
            else:
                coordinates.append(values.list_rounded_values())
        return coordinates

    def _sample_untried_point(self) -> Point:
        while True:
            point = tuple(
                values[int(self._rng.integers(len(values)))] for values in self._coordinates
            )
            if point not in self._tried:
                return point

    def _build_method(self, point: Point) -> Method:
        hyperparameters = {
            key: coordinate if isinstance(values, Range) else values[int(coordinate)]
            for (key, values), coordinate in zip(self._space.items(), point, strict=True)
        }
        try:
            return self._variant.build_method(hyperparameters)
        except UserError as error:
            raise UserError(f"search: the ranges include an invalid value. {error}") from error

    def _get_default_parameters(self) -> dict[str, Any]:
        """Return the coordinates of those defaults of the method that lie in the search space."""
        parameters = {}
        for key, values in self._space.items():
            default = self._variant.grid[0].get_field(key).default
            if isinstance(values, Range):
                if isinstance(default, int | float) and values.low <= default <= values.high:
                    parameters[key] = default
            elif default in values:
                parameters[key] = values.index(default)
        return parameters


def _remove_duplicates(values: list[Any]) -> list[Any]:
    """Return `values` without repetitions. They may be unhashable."""
    return [value for index, value in enumerate(values) if values.index(value) == index]
