"""The metric registry. To add a metric, write its class in this package and list it here."""

from typing import TYPE_CHECKING

from hinexp.support.registry import Registry

if TYPE_CHECKING:
    from hinexp.evaluator.metrics.base import Metric

METRICS: "Registry[Metric]" = Registry(
    "metric",
    __name__,
    {
        "precision": "accuracy:Precision",
        "recall": "accuracy:Recall",
        "ndcg": "accuracy:Ndcg",
        "hit_rate": "accuracy:HitRate",
        "mrr": "accuracy:Mrr",
        "map": "accuracy:AveragePrecision",
        "auc": "accuracy:Auc",
        "auc_empty_as_one": "accuracy:AucEmptyAsOne",
        "ild": "diversity:IntraListDistance",
        "coverage": "diversity:Coverage",
        "gini": "diversity:Gini",
        "novelty": "diversity:Novelty",
    },
)
