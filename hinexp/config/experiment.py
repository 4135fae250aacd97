"""The top level of a config: data, evaluation protocol and methods.

Methods, metrics and split rules are imported only after all validation that does not need them, so
that most errors are reported before any numeric library is imported.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from hinexp.config.ablations import list_enabled_ablations
from hinexp.config.method_config import MethodConfig, RawMethodConfig, TrainFraction
from hinexp.config.method_variants import MethodVariant, expand_sweep, validate_hyperparameter_names
from hinexp.evaluator.metrics import METRICS
from hinexp.graph.schema import Schema
from hinexp.settings.base import (
    Settings,
    accept_scalar_or_list,
    accept_shorthand,
    prefix_config_errors,
)
from hinexp.settings.candidates import Candidates
from hinexp.settings.data import Dataset, SchemaSettings
from hinexp.settings.task import Task
from hinexp.support import limits
from hinexp.support.errors import UserError, build_unknown_name_error

if TYPE_CHECKING:
    from hinexp.evaluator.metrics.base import Metric
    from hinexp.splitter.rules.base import SplitRule
    from hinexp.splitter.source import SplitId

Seed = Annotated[int, Field(ge=0, lt=2**31)]


class Experiment(Settings):
    """The top level of a config."""

    description: str | None = None
    """A one-line description, shown by `hinexp list` and with the results table."""
    dataset: Dataset = Dataset(dir=".")
    """The location of the data set."""
    tables: SchemaSettings = Field(alias="schema")
    """The node types and relations."""
    task: Annotated[Task, accept_shorthand("relation", Task | str)]
    """What to predict."""
    raw_split: dict[str, Any] = Field(default={}, alias="split")
    """How test links are held out. By default a random 20% of each query's links."""
    seeds: Annotated[list[Seed], accept_scalar_or_list(int)] = Field(default=[0], min_length=1)
    """Random seeds. Each gives one split and one fit of every method."""
    methods: dict[str, RawMethodConfig] = {}
    """Each method by its label in the results. Required except for `check` and `export`."""
    raw_select_by: Any = Field(default="ndcg@10", alias="select_by")
    """The validation metric that hyperparameter search optimizes."""
    trials: int | None = Field(default=None, ge=1)
    """The maximum number of hyperparameter combinations in each method's search. By default a grid
    search is exhaustive, and a search with a range gets 20 trials."""
    raw_metrics: Annotated[list[Any], accept_scalar_or_list(str)] = Field(
        default=["precision@10", "recall@10", "ndcg@10", "auc"], min_length=1, alias="metrics"
    )
    """The columns of the table: built-in metrics, or `module:Class@k`."""
    raw_breakdowns: Annotated[list[Any], accept_scalar_or_list(str)] = Field(
        default=[], alias="breakdowns"
    )
    """The metrics to break down by the query's degree and by the target's popularity. By
    default `select_by`, or the first metric if that is not in the table."""
    compare_to: str | None = None
    """The baseline of the significance tests. By default the best method by `select_by`, or by the
    first metric if that is not in the table; in an ablation, the full method."""
    diversity_by: str | None = None
    """The relation that `ild` measures distance in. By default the task's."""
    sample_queries: int | None = Field(default=None, ge=1)
    """Evaluate a seeded sample of this many queries. The results state this."""
    candidates: Annotated[Candidates, accept_shorthand("negatives", Candidates | int)] | None = None
    """Rank against sampled or supplied negatives instead of all targets. The results state this."""
    learning_curve: Annotated[list[TrainFraction], accept_scalar_or_list(float)] = []
    """Also run every method on each of these fractions of the training links."""

    @classmethod
    def get_nested_keys(cls) -> dict[str, list[str]]:
        """Add the most often misplaced keys of `split`, hard-coded to avoid importing its rules."""
        return super().get_nested_keys() | {
            "split": ["by", "per", "test", "validation", "train", "folds"]
        }

    @cached_property
    def split(self) -> "SplitRule":
        from hinexp.splitter.rules.base import parse_split

        with prefix_config_errors("split"):
            return parse_split(self.raw_split)

    @cached_property
    def metrics(self) -> list["Metric"]:
        return [_parse_metric("metrics", raw_metric) for raw_metric in self.raw_metrics]

    @cached_property
    def select_by(self) -> "Metric":
        return _parse_metric("select_by", self.raw_select_by)

    def get_selection_metric(self, variant: MethodVariant) -> "Metric":
        """Return the validation metric that the search of `variant` optimizes."""
        if variant.config.select_by is None:
            return self.select_by
        return _parse_metric(f"methods.{variant.base_label}.select_by", variant.config.select_by)

    @property
    def main_metric(self) -> "Metric":
        """The metric of the breakdowns, and of the default `compare_to`."""
        return self.select_by if self.select_by in self.metrics else self.metrics[0]

    @cached_property
    def breakdown_metrics(self) -> list["Metric"]:
        metrics = [_parse_metric("breakdowns", raw_metric) for raw_metric in self.raw_breakdowns]
        return metrics or [self.main_metric]

    @cached_property
    def variants(self) -> list[MethodVariant]:
        variants = []
        for label, config in self.methods.items():
            with prefix_config_errors("methods", label):
                validate_hyperparameter_names(config)
                variants += expand_sweep(label, self._complete_method_config(config))
        if self.learning_curve:  # group the variants that are comparable
            variants.sort(key=lambda variant: variant.config.train_share)
        return variants

    def _complete_method_config(self, config: MethodConfig) -> MethodConfig:
        """Return `config` with the top-level defaults applied and `without: each` expanded."""
        sweep = dict(config.sweep)
        if sweep.get("without") == "each":
            side_relations = [name for name in self.tables.relations if name != self.task.relation]
            names = dict.fromkeys([*side_relations, *list_enabled_ablations(config)])
            sweep["without"] = [[], *([name] for name in names if name not in config.without)]
        if config.without and "without" in sweep:
            sweep["without"] = [
                [*config.without, *(names if isinstance(names, list) else [names])]
                for names in sweep["without"]
            ]
        if self.learning_curve and not config.import_method_class().reads_score_file:
            if "train_share" in sweep or config.train_share < 1:
                raise UserError(
                    "`train_share` conflicts with `learning_curve`. Remove one of them."
                )
            sweep["train_share"] = sorted({*self.learning_curve, 1.0})
        return config.model_copy(update={"sweep": sweep, "trials": config.trials or self.trials})

    @property
    def split_ids(self) -> list["SplitId"]:
        """Each seed with each fold."""
        from hinexp.splitter.source import SplitId

        return [SplitId(seed, fold) for seed in self.seeds for fold in range(self.split.fold_count)]

    def to_config(self) -> dict[str, Any]:
        """Return the config with its split, metrics and method names in canonical form."""
        resolved_fields = {name for name in type(self).model_fields if name.startswith("raw_")}
        resolved_fields.add("methods")
        serialized = self.model_dump(
            mode="json", by_alias=True, exclude_none=True, exclude=resolved_fields
        )
        method_names = {
            variant.base_label: variant.grid[0].serialize_config()["method"]
            for variant in self.variants
        }
        return serialized | {
            "split": self.split.to_config(),
            "select_by": str(self.select_by),
            "metrics": list(map(str, self.metrics)),
            "breakdowns": list(map(str, self.breakdown_metrics)),
            "methods": {
                label: config.model_dump(exclude_unset=True) | {"method": method_names[label]}
                for label, config in self.methods.items()
            },
        }

    def validate_sections(self) -> None:
        """Reject a config that exceeds a limit, or whose sections have inconsistent names."""
        self._validate_names()
        self._validate_sizes()
        limits.validate_limit(
            len(self.seeds) * self.split.fold_count, limits.MAX_SPLITS, "splits (seeds × folds)"
        )
        metrics, labels = list(map(str, self.metrics)), [variant.label for variant in self.variants]
        for metric in (self.select_by, *map(self.get_selection_metric, self.variants)):
            metric.validate_cutoff()
        _validate_unique("metrics", metrics)
        _validate_unique("methods", labels)
        _validate_unique("breakdowns", map(str, self.breakdown_metrics))
        if self.compare_to and self.compare_to not in labels:
            raise UserError(
                f"compare_to: {build_unknown_name_error('method label', self.compare_to, labels)}"
            )
        if self.sample_queries and "auc_empty_as_one" in metrics:
            raise UserError("auc_empty_as_one is a mean over all queries: remove sample_queries.")
        self.validate_against(self.tables.graph)
        if self.task.reverse and self.tables.relations[self.task.relation].ordered:
            raise UserError(
                f"task: `ordered` orders the events of each `from` node of {self.task.relation}, "
                "so `reverse` does not apply. Swap its `from` and `to` instead."
            )

    def validate_against(self, schema: Schema) -> None:
        """Reject relations and meta-paths that `schema` lacks.

        This runs again once the data is read, as only then are a knowledge graph's types known.
        """
        with prefix_config_errors("task"):
            self.task.validate_against(schema)
        with prefix_config_errors("diversity_by"):
            schema.get_feature_step(self.task.step, self.diversity_by)
        rule = self.split
        with prefix_config_errors("split"):
            rule.validate_against(schema, self.task.step)
        for variant in self.variants:
            with prefix_config_errors("methods", variant.base_label):
                variant.validate_against(schema, self.task.step)

    def _validate_sizes(self) -> None:
        with prefix_config_errors("seeds"):
            limits.validate_limit(len(self.seeds), limits.MAX_SPLITS, "seeds")
        variant_count = grid_point_count = 0
        for label, raw_config in self.methods.items():
            with prefix_config_errors("methods", label):
                config = self._complete_method_config(raw_config)
            sweep_size = math.prod(map(len, config.sweep.values()))
            variant_count += sweep_size
            grid_point_count += sweep_size * max(config.grid_size, config.trial_count)
        with prefix_config_errors("methods"):
            limits.validate_limit(variant_count, limits.MAX_METHOD_VARIANTS, "method variants")
            limits.validate_limit(
                grid_point_count, limits.MAX_GRID_POINTS, "combinations of hyperparameters"
            )

    def _validate_names(self) -> None:
        _validate_unique("seeds", self.seeds)
        with prefix_config_errors("task"):
            self.task.validate_against(self.tables.graph)
        for label, config in self.methods.items():
            with prefix_config_errors("methods", label):
                config.validate_names()
        with prefix_config_errors("metrics"):
            for raw_metric in self.raw_metrics:
                if isinstance(raw_metric, str) and ":" not in raw_metric:
                    METRICS.validate_name(raw_metric.partition("@")[0].lower())


def _parse_metric(key: str, raw_metric: object) -> "Metric":
    from hinexp.evaluator.metrics.base import parse_metric

    with prefix_config_errors(key):
        return parse_metric(raw_metric)


def _validate_unique(key: str, values: Iterable[Hashable]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise UserError(f"{key}: {value} is given twice.")
