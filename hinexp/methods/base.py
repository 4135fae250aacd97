"""The method interface: `learn` returns a state, and `scorer` builds a scoring function from it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from typing import Any, ClassVar, Protocol, runtime_checkable

from pydantic import BaseModel

from hinexp.evaluator.metrics.base import parse_metric
from hinexp.evaluator.ranking import NanScoreError, get_scratch_bytes
from hinexp.graph.matrices import Array
from hinexp.graph.schema import MetaPath, Schema, Step
from hinexp.methods import METHODS
from hinexp.methods.plugin_output import redirect_prints
from hinexp.methods.tensors import convert_to_array, detach_tensors, is_tensor, unpack_tensors
from hinexp.settings.base import Settings
from hinexp.splitter.training import Holdout, Training
from hinexp.support.errors import UserError
from hinexp.support.registry import import_plugin

State = dict[str, Any]
"""Numeric arrays, PyTorch tensors and JSON values. The JSON values also go into the manifest,
and a list of strings under `notes` is printed with the table."""

Scorer = Callable[[Array], Array]
"""Maps n query indices to their scores, of shape (n, target_count). Higher is better."""

NodeQuery = Mapping[str, Array]
"""A query of several nodes: their indices by node type."""

_EARLY_STOPPING_KEYS = ("best_step", "validation_curve", "notes")
"""What `Method.stop_early` may add to a state."""


class Method(Settings):
    """A recommender. Subclasses declare hyperparameters as fields, and implement `scorer`."""

    thread_safe: ClassVar[bool] = False
    """Whether the scorer may be called from several threads at once."""
    cacheable: ClassVar[bool] = False
    """Whether later runs may reuse a plug-in's jobs. Set it if the scores depend only on the
    training data, the seed, the hyperparameters, the source files and the files passed to
    `hinexp.depends_on`. It is not inherited, since a subclass may read more."""
    reads_score_file: ClassVar[bool] = False
    """Whether the scores of each split are read from the hyperparameter `file`, and not learned."""
    ignores_weights: ClassVar[bool] = False
    """Whether the method cannot use the weights of a `weighted` task, which a note under the table
    then says. It is not inherited, since a subclass may use them."""
    ignores_query_links: ClassVar[bool] = False
    """Whether the method is not personalised, so that `after_search: history` needs no note on it.
    It is not inherited."""
    ablations: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """The method's own components by name, each with the hyperparameter values that disable it."""

    def learn(self, training: Training, seed: int) -> State:
        """Fit the method. Override this unless `scorer` needs nothing but the training data.

        Args:
            training: The training data.
            seed: The random seed. All random draws belong here, from it or `training.random`.

        Returns:
            The state: everything that `scorer` needs besides `training`.
        """
        return {}

    def scorer(self, state: State, training: Training) -> Scorer:
        """Build the scoring function.

        Args:
            state: The result of `learn`, possibly from another process.
            training: The training data.

        Returns:
            A function from n query indices to scores of shape (n, target_count). A query's
            scores must not depend on the other queries in its batch.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a scorer method.")

    def stop_early(
        self,
        states: Iterable[State],
        validation: Holdout,
        patience: int = 5,
        metric: str = "ndcg@10",
    ) -> State:
        """Select the best of successive states on the validation links (early stopping).

        Args:
            states: One state for each training step, trained on `validation.training`.
            validation: The result of `training.holdout(seed)`.
            patience: Stop after this many consecutive states without an improvement. A state
                whose scorer returns NaN also stops the training.
            metric: The validation metric.

        Returns:
            A copy of the best state, with `best_step`, counted from 1, and `validation_curve`,
            which holds `metric` and its `values`, one for each step.
        """
        if not isinstance(validation, Holdout):
            raise UserError(
                f"stop_early: validation is a {type(validation).__name__}. "
                "Pass `training.holdout(seed)` as the second argument."
            )
        sign = parse_metric(metric).sign
        best, best_value, best_step = None, -math.inf, 0
        curve: list[float] = []
        for step, state in enumerate(states, 1):
            scorer = build_scorer(self, state, validation.training)
            try:
                value = sign * validation.measure(scorer, metric, self.thread_safe)
            except NanScoreError:
                if best is None:
                    raise
                note = f"training diverged at step {step}, and the best state before it is used."
                best["notes"] = [*best.get("notes", []), note]
                break
            curve.append(sign * value)
            if best is None or value > best_value:
                # A copy, since training may continue in the same arrays.
                best, best_value, best_step = deepcopy(detach_tensors(state)), value, step
            if step - best_step >= patience:
                break
        if best is None:
            raise UserError("stop_early: states is empty. Yield at least one state.")
        validation_curve = {"metric": metric, "values": curve}
        return best | {"best_step": best_step, "validation_curve": validation_curve}

    def validate_against(self, schema: Schema, task: Step) -> None:
        """Raise `UserError` if the hyperparameters do not fit `schema` and `task`."""

    def check_installed(self) -> None:
        """Raise `MissingExtra` if the hyperparameters need a library that is not installed."""

    def list_nested_methods(self) -> list["Method"]:
        """Return this method and all methods nested in its hyperparameters."""
        return list(_find_methods(self))

    def list_plugins(self) -> list["Method"]:
        """Return the methods of `list_nested_methods` that are not built in."""
        return [
            method
            for method in self.list_nested_methods()
            if METHODS.get_name(type(method)) not in METHODS
        ]

    def serialize_config(self) -> dict[str, Any]:
        """Return the mapping that `parse_method` converts back into this method."""
        hyperparameters = self.model_dump(mode="json", by_alias=True)
        for key, field in zip(self.get_key_names(), type(self).model_fields.values(), strict=True):
            if field.default is None and hyperparameters.get(key) is None:
                hyperparameters.pop(key, None)
        return {"method": METHODS.get_name(type(self)), **hyperparameters}


def _find_methods(value: object) -> Iterator[Method]:
    if isinstance(value, Method):
        yield value
    if isinstance(value, BaseModel | dict):
        value = list(dict(value).values())
    if isinstance(value, list | tuple):
        for element in value:
            yield from _find_methods(element)


def resolve_method_class(reference: object) -> type[Method]:
    """Return the class for `reference`: a built-in method's name, `module:Class`, or a class."""
    method_class = reference
    if isinstance(reference, str) and ":" in reference:
        with redirect_prints():
            method_class = import_plugin(reference)
    elif isinstance(reference, str):
        method_class = METHODS[METHODS.validate_name(reference)]
    if not (isinstance(method_class, type) and issubclass(method_class, Method)):
        raise UserError(
            f"{reference!r} is neither a method's name nor a subclass of hinexp.Method."
        )
    return method_class


def parse_method(config: Any) -> Method:
    """Return the method for `config`, a mapping such as `{method: ppr, alpha: 0.8}`."""
    if isinstance(config, Method):
        return config
    if not isinstance(config, dict) or "method" not in config:
        raise UserError(
            f"expected a method with its hyperparameters, as in {{method: ppr, alpha: 0.8}}, "
            f"but got {config!r:.60}."
        )
    hyperparameters = dict(config)
    return resolve_method_class(hyperparameters.pop("method")).model_validate(hyperparameters)


@runtime_checkable
class NodeQueryScorer(Protocol):
    """A scorer that also scores a query of several nodes."""

    def score_nodes(self, query: NodeQuery) -> Array:
        """Return the scores for `query`, of shape (target_count,)."""


@runtime_checkable
class ExplainableScorer(Protocol):
    """A scorer that decomposes scores into the contributions of meta-paths."""

    def compute_contributions(self, query: NodeQuery, targets: Array) -> dict[MetaPath, Array]:
        """Return each meta-path's contributions to the scores of `targets` for `query`."""


@runtime_checkable
class ScorerWithNotes(Protocol):
    """A scorer that reports diagnostics after scoring, such as a failure to converge."""

    def get_notes(self) -> list[str]:
        """Return the messages to print with the table."""


class _PluginScorer:
    """Adapts a plug-in's scorer, which may return a tensor, to return a NumPy array."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self.scratch_bytes = get_scratch_bytes(scorer)

    def __call__(self, queries: Array) -> Array:
        return convert_to_array(self._scorer(queries))

    def get_notes(self) -> list[str]:
        return self._scorer.get_notes() if isinstance(self._scorer, ScorerWithNotes) else []


def redirect_plugin_prints(method: Method) -> AbstractContextManager[None]:
    """Return a context that sends prints to standard error if `method` includes a plug-in."""
    return redirect_prints() if method.list_plugins() else nullcontext()


def build_scorer(method: Method, state: State, training: Training) -> Scorer:
    """Call `method.scorer`, and convert a plug-in's tensors in both directions.

    Args:
        method: The fitted method.
        state: Its state, whose tensors may be packed.
        training: The training data.

    Returns:
        A scorer that returns NumPy arrays.
    """
    if not method.list_plugins():
        return method.scorer(state, training)
    state = unpack_tensors(state)
    own_state = {key: value for key, value in state.items() if key not in _EARLY_STOPPING_KEYS}
    if own_state and all(map(is_tensor, own_state.values())):
        state = own_state  # a module's `load_state_dict` rejects any other key
    with redirect_prints():
        scorer = method.scorer(state, training)
    # A subclass of a built-in method keeps the extra capabilities of the scorer that it inherits.
    is_extended = isinstance(scorer, NodeQueryScorer | ExplainableScorer)
    return scorer if is_extended else _PluginScorer(scorer)
