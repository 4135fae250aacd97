"""Removes the leak that a k-core filter leaves in the targets' training degrees.

If every target has at least k links in the data as loaded, a target with fewer in training must
have a held-out link. Such a target is *deficient*. So is a target without a link in any relation,
if the data as loaded has none such. HeteBlend ignores that information in three ways:

- signals clip the degrees from below at k;
- in training, degree-deficit features absorb the excess of positives among deficient targets, and
  their weights are then discarded;
- at inference, score offsets keep deficient targets from outranking the targets with k links.
"""

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.splitter.training import Holdout, Training


class DegreeBiasCorrector:
    """The deficient targets of `training`, where all had `min_degree` links or more as loaded."""

    def __init__(self, training: Training, min_degree: int) -> None:
        self._training = training
        self._degrees = np.asarray(training.links.sum(axis=0), int)
        # If all candidates are cold-start targets, as under `cold: targets`, none is deficient.
        max_degree = int(self._degrees[training.catalogue].max(initial=0))
        self._min_degree = min(min_degree, max_degree)
        self._is_deficient = self._degrees < self._min_degree
        has_any_link = training.network.find_linked_nodes(training.target_type)
        if training.needs_a_link and has_any_link[training.catalogue].any():
            self._is_deficient |= ~has_any_link
        self.is_trainable = ~self._is_deficient | (self._degrees > 0)
        """Booleans of shape `(target_count,)`. A deficient target without task links is excluded
        from training, since any of its side links would reveal a held-out link."""

    @property
    def has_deficient_targets(self) -> bool:
        return bool(self._is_deficient[self._training.catalogue].any())

    def compute_deficit_features(self, targets: Array) -> Array:
        """Return degree-deficit features of shape `(*targets.shape, feature_count)`."""
        degrees, min_degree = self._degrees[targets], self._min_degree
        if min_degree <= 1:
            return np.zeros((*targets.shape, 0), np.float32)
        deficits = np.maximum(min_degree - degrees, 0)
        log_ratios = np.log((degrees + deficits + 1) / (degrees + 1))
        features = [deficits > 0, deficits / min_degree, log_ratios]
        return np.stack(features, axis=-1, dtype=np.float32)

    def detect_degree_effect(self, holdout: Holdout) -> bool:
        """Test whether the links of `holdout` favour non-deficient targets of higher degree."""
        is_regular = self._training.catalogue & ~self._is_deficient
        log_degrees = np.log1p(self._degrees[is_regular])
        positive_counts = holdout.links.sum(axis=0)[is_regular]
        if not positive_counts.sum():
            return True
        threshold = 2 * log_degrees.std() * np.sqrt(positive_counts.sum())
        return bool(positive_counts @ (log_degrees - log_degrees.mean()) > threshold)

    def compute_offsets(
        self,
        scores: Array,
        candidate_mask: Array,
        has_degree_effect: bool,
        hyperparameters: Hyperparameters,
    ) -> Array:
        """Compute score offsets with which deficient targets win at most half of all pairs.

        Args:
            scores: The scores of some queries, of shape `(query_count, target_count)`.
            candidate_mask: Booleans of the same shape.
            has_degree_effect: If true, deficient targets are also compared with the least linked
                regular targets, both in the median and at the top of the rankings.
            hyperparameters: Gives the sample sizes.

        Returns:
            Shape `(target_count,)`: one offset for each class of deficient targets, otherwise 0.
        """
        catalogue, network = self._training.catalogue, self._training.network
        is_regular = catalogue & ~self._is_deficient
        low_degrees = np.sort(self._degrees[is_regular])
        max_reference_degree = low_degrees[: hyperparameters.min_reference_target_count][-1]
        is_reference = is_regular & (self._degrees <= max_reference_degree)
        scores = scores - np.quantile(scores, 0.99, axis=1, keepdims=True)
        # A class is a degree or, for targets without task links, a number of side relations.
        steps = network.schema.get_folded_steps(self._training.target_type)
        relation_counts = sum(network.get_degrees(step) > 0 for step in steps)
        classes = np.where(self._degrees > 0, self._degrees, -np.minimum(relation_counts, 8))
        rng, pair_count = np.random.default_rng(0), hyperparameters.calibration_pair_count

        def estimate_median_gap(*target_masks: Array) -> float:
            queries = rng.integers(len(scores), size=pair_count)
            first, second = (rng.choice(np.flatnonzero(mask), pair_count) for mask in target_masks)
            is_ranked = candidate_mask[queries, first] & candidate_mask[queries, second]
            gaps = scores[queries, first] - scores[queries, second]
            return float(np.median(gaps[is_ranked])) if is_ranked.any() else 0.0

        offsets = np.zeros(len(catalogue), np.float32)
        for deficient_class in np.unique(classes[catalogue & ~is_regular]):
            is_member = catalogue & ~is_regular & (classes == deficient_class)
            gaps = [estimate_median_gap(is_regular, is_member)]
            if has_degree_effect:
                gaps.append(estimate_median_gap(is_reference, is_member))
                reference_scores = scores[candidate_mask & is_reference]
                gaps.append(_compute_top_gap(reference_scores, scores[candidate_mask & is_member]))
            offsets[is_member] = min(gaps)
        return offsets


def _compute_top_gap(first_scores: Array, second_scores: Array) -> float:
    """Compute the difference of the quantiles at the top 0.2%, or the top 30 if those are more."""
    min_count = min(len(first_scores), len(second_scores))
    if not min_count:
        return 0.0
    quantile = 1 - np.clip(30 / min_count, 0.002, 0.5)
    return float(np.quantile(first_scores, quantile) - np.quantile(second_scores, quantile))
