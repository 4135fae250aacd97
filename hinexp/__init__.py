"""An experiment runner for recommendation on heterogeneous information networks."""

import importlib
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hinexp.evaluator.metrics.base import Metric
    from hinexp.experiment.api import fit, run
    from hinexp.loader.frames import build_network
    from hinexp.methods.base import Method
    from hinexp.models.model import Model, load_model
    from hinexp.report.api import table
    from hinexp.results.results import Results
    from hinexp.splitter.training import Training
    from hinexp.support.dependencies import depends_on
    from hinexp.support.errors import DataWarning, UserError
    from hinexp.trainer.contract import check_method

__version__ = "0.2.0"
__all__ = [
    "DataWarning",
    "Method",
    "Metric",
    "Model",
    "Results",
    "Training",
    "UserError",
    "build_network",
    "check_method",
    "depends_on",
    "fit",
    "load_model",
    "run",
    "table",
]

_IMPORT_TIME = time.time()
"""A plug-in's file that was modified after this time may differ from the code in memory."""
_MODULE_BY_NAME = {
    "DataWarning": "support.errors",
    "Method": "methods.base",
    "Metric": "evaluator.metrics.base",
    "Model": "models.model",
    "Results": "results.results",
    "Training": "splitter.training",
    "UserError": "support.errors",
    "build_network": "loader.frames",
    "check_method": "trainer.contract",
    "depends_on": "support.dependencies",
    "fit": "experiment.api",
    "load_model": "models.model",
    "run": "experiment.api",
    "table": "report.api",
}


def __getattr__(name: str) -> Any:
    """Import `name` on first use, so that the CLI starts without the numeric libraries."""
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'hinexp' has no attribute '{name}'")
    return getattr(importlib.import_module(f"hinexp.{_MODULE_BY_NAME[name]}"), name)
