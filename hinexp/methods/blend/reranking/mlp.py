"""The reranker's network: one hidden ReLU layer and a linear skip connection."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.reranking.sampling import TrainingExamples

_STATE_KEYS = ("linear", "inner", "biases", "outer")
"""The names of `Mlp`'s fields in saved models."""


class Mlp(NamedTuple):
    """Maps features x to linear_weights·x + output_weights·relu(x hidden_weights + biases)."""

    linear_weights: Array
    """Shape `(feature_count,)`."""
    hidden_weights: Array
    """Shape `(feature_count, hidden_unit_count)`."""
    biases: Array
    """Shape `(hidden_unit_count,)`."""
    output_weights: Array
    """Shape `(hidden_unit_count,)`."""

    def predict(self, features: Array) -> Array:
        """Map `(list_count, feature_count, list_length)` to `(list_count, list_length)`.

        Each list of `features` is a product of its own, so its result is independent of the block.
        """
        hidden = self.hidden_weights.T @ features
        hidden += self.biases[:, None]
        np.maximum(hidden, 0, out=hidden)
        return np.asarray(self.linear_weights @ features + self.output_weights @ hidden)

    def serialize(self) -> dict[str, Array]:
        """Return the arrays by their names in saved models."""
        return dict(zip(_STATE_KEYS, self, strict=True))

    @classmethod
    def deserialize(cls, arrays: Mapping[str, Array]) -> "Mlp":
        """Rebuild the MLP from the `arrays` that `serialize` returned."""
        return cls(*(arrays[key] for key in _STATE_KEYS))


def train_mlp(
    examples: TrainingExamples,
    regularization_multiplier: float,
    rng: np.random.Generator,
    hyperparameters: Hyperparameters,
) -> Mlp:
    """Minimise the softmax cross-entropy within each list, with AdamW.

    Args:
        examples: The training data. Its features are standardised in place.
        regularization_multiplier: Divides the learning rate.
        rng: The source of the initial weights, the batch order and the dropout.
        hyperparameters: The network's size and the optimiser's constants.

    Returns:
        An MLP for features that are not standardised.
    """
    list_count, _, feature_count = examples.features.shape
    means, deviations = _standardize_features(examples.features)
    examples = examples._replace(labels=examples.labels / examples.labels.sum(axis=1).mean())
    mlp = _initialize_mlp(feature_count, hyperparameters.hidden_unit_count, rng)
    deficit_weights = np.zeros(examples.deficit_features.shape[2], np.float32)
    optimizer = _AdamW([*mlp, deficit_weights], hyperparameters.weight_decay)

    batches_per_epoch = list_count // hyperparameters.batch_size + 1
    batches = [
        indices
        for _ in range(hyperparameters.epoch_count)
        for indices in np.array_split(rng.permutation(list_count), batches_per_epoch)
    ]
    peak_rate = hyperparameters.learning_rate / regularization_multiplier
    dropout_rate = hyperparameters.dropout_rate
    for step, indices in enumerate(batches, 1):
        is_active = rng.random((len(indices), 1, len(mlp.biases))) > dropout_rate
        dropout_factors = is_active / np.float32(1 - dropout_rate)
        batch = TrainingExamples(*(array[indices] for array in examples))
        gradients = compute_gradients(mlp, deficit_weights, batch, dropout_factors)
        warmup = min(step / hyperparameters.warmup_step_count, 1)
        optimizer.apply_gradients(gradients, peak_rate * warmup * (1 - step / len(batches)))

    # Fold the standardisation into the weights.
    hidden_weights = mlp.hidden_weights / deviations[:, None]
    biases = mlp.biases - means @ hidden_weights
    return Mlp(mlp.linear_weights / deviations, hidden_weights, biases, mlp.output_weights)


def compute_gradients(
    mlp: Mlp, deficit_weights: Array, batch: TrainingExamples, dropout_factors: Array
) -> list[Array]:
    """Compute the gradients of the mean loss per list.

    Args:
        mlp: The current weights.
        deficit_weights: The linear weights of the degree-deficit features.
        batch: The examples.
        dropout_factors: Shape `(list_count, 1, hidden_unit_count)`.

    Returns:
        The gradient for each field of `mlp`, and then for `deficit_weights`.
    """
    list_count, sample_size, feature_count = batch.features.shape
    features = batch.features.reshape(-1, feature_count)
    hidden = (features @ mlp.hidden_weights + mlp.biases).reshape(list_count, sample_size, -1)
    np.maximum(hidden, 0, out=hidden)
    output_weights = dropout_factors * mlp.output_weights
    logits = (hidden @ output_weights.transpose(0, 2, 1))[..., 0]
    logits = logits + batch.features @ mlp.linear_weights
    logits += batch.logit_offsets + batch.deficit_features @ deficit_weights
    probabilities = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities /= probabilities.sum(axis=1, keepdims=True)

    label_totals = batch.labels.sum(axis=1, keepdims=True)
    logit_gradients = (probabilities * label_totals - batch.labels) / list_count
    hidden_gradients = (logit_gradients[..., None] @ output_weights) * (hidden > 0)
    hidden_gradients = hidden_gradients.reshape(list_count * sample_size, -1)
    return [
        logit_gradients.ravel() @ features,
        features.T @ hidden_gradients,
        np.ones(len(hidden_gradients), hidden_gradients.dtype) @ hidden_gradients,
        ((logit_gradients[:, None] @ hidden) * dropout_factors).sum(axis=(0, 1)),
        np.einsum("lp,lpf->f", logit_gradients, batch.deficit_features),
    ]


def _standardize_features(features: Array) -> tuple[Array, Array]:
    """Standardise `features` in place by about 500 lists. Return the means and deviations."""
    sample = features[:: len(features) // 500 + 1].reshape(-1, features.shape[2]).astype(float)
    means = sample.mean(axis=0).astype(np.float32)
    deviations = (sample.std(axis=0) + 0.01).astype(np.float32)
    features -= means
    features /= deviations
    return means, deviations


def _initialize_mlp(feature_count: int, unit_count: int, rng: np.random.Generator) -> Mlp:
    """Build an MLP whose output is 0, so that training starts from the stage 1 ranking."""
    hidden_weights = rng.standard_normal((feature_count, unit_count), np.float32)
    return Mlp(
        np.zeros(feature_count, np.float32),
        hidden_weights / np.float32(2 * np.sqrt(feature_count)),
        np.zeros(unit_count, np.float32),
        np.zeros(unit_count, np.float32),
    )


class _AdamW:
    """Adam with decoupled weight decay, β₁ = 0.9 and β₂ = 0.99. Only β₂ is bias-corrected."""

    def __init__(self, parameters: list[Array], weight_decay: float) -> None:
        self._parameters, self._weight_decay, self._step = parameters, weight_decay, 0
        self._first_moments = [np.zeros_like(parameter) for parameter in parameters]
        self._second_moments = [np.zeros_like(parameter) for parameter in parameters]

    def apply_gradients(self, gradients: list[Array], learning_rate: float) -> None:
        """Update the parameters in place, by one step of size `learning_rate`."""
        self._step += 1
        step_size = learning_rate * (1 - 0.99**self._step) ** 0.5
        for parameter, gradient, first_moment, second_moment in zip(
            self._parameters, gradients, self._first_moments, self._second_moments, strict=True
        ):
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += 0.01 * (gradient**2 - second_moment)
            parameter *= 1 - learning_rate * self._weight_decay
            parameter -= step_size * first_moment / (np.sqrt(second_moment) + 1e-8)
