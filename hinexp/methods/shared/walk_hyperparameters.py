"""Hyperparameters that several random walk methods have in common."""

from typing import Literal

from pydantic import Field

from hinexp.methods.base import Method
from hinexp.methods.shared.limits import MAX_ITERATIONS

OtherTypes = Literal["damped", "no_restart", "uniform"]


class FixedPointWalk(Method):
    """A random walk that is iterated to its fixed point."""

    tolerance: float = Field(default=1e-4, gt=0, lt=1)
    """Convergence tolerance: the relative L1 error at which the iteration stops."""
    max_sweeps: int = Field(default=500, ge=1)
    """Maximum number of iterations. A note in the results reports a walk that reaches it."""

    thread_safe = True


class HeteRec(FixedPointWalk):
    """The multivariate walk of Nandanwar et al."""

    other_types: OtherTypes = "damped"
    """The restart in node types that are not in the query: β only damps the walk (`damped`), β is
    0 (`no_restart`), or the walk restarts uniformly over the type's nodes (`uniform`)."""


class GradientTrainedWalk(FixedPointWalk):
    """A walk whose weights are learned by gradient descent."""

    steps: int = Field(default=40, ge=0, le=MAX_ITERATIONS)
    """Number of gradient descent steps."""
    batch: int = Field(default=32, ge=1)
    """Batch size: the number of queries in each step."""
    rate: float = Field(default=0.5, gt=0)
    """Learning rate η: step c has length η / c along the normalised gradient."""
    slope: float = Field(default=10, gt=0)
    """λ, the slope of the sigmoid, in units of 1 / the mean candidate score at uniform weights."""
    scale: float | None = Field(default=None, gt=0)
    """The absolute value of λ. It overrides `slope`."""
