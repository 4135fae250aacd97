"""HeteBlend's modelling constants. One set serves all data sets."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Hyperparameters:
    """The constants of both stages. They are not saved, so a change also affects saved models."""

    # Training data
    holdout_fraction: float = 0.15
    """The fraction of the training links that each fold holds out as positives."""
    max_fold_count: int = 6
    retrieval_query_count: int = 1024
    """The number of queries that stage 1 is fitted on."""
    reranking_query_count: int = 10_000
    """The maximum number of queries that stage 2 is trained on."""
    temporal_regularization_multiplier: int = 4
    """Under a global temporal split, the links of one period are correlated. This multiplies
    `l2_penalty` and `min_likelihood_gain` there, and divides `learning_rate`."""

    # Signals: propagation
    link_budget: int = 2**15
    """The approximate maximum number of links that one query follows in one step."""
    node_cost: int = 24
    """The cost of expanding a node, in links, besides its own links."""
    max_dense_target_count: int = 2**17
    """Up to this number of targets a signal is stored densely, and beyond it sparsely."""
    cold_start_proxy_count: int = 30
    """The number of targets that substitute for the links of a cold-start query without any."""

    # Signals: meta-paths and degrees
    max_small_link_count: int = 50_000
    """With at most so many task links, more signals are used without forward selection."""
    max_path_counts: tuple[int, ...] = (24, 24, 24, 16, 8)
    """The number of meta-paths of length 1, 2, ... that forward selection may choose from."""
    path_beam_width: int = 200
    """The number of path prefixes that the enumeration extends."""
    max_relation_count: int = 8
    """The number of knowledge graph types with paths of their own, and of relations that
    explain a pooled signal."""
    max_degree_signal_count: int = 12

    # Signals: attributes
    min_attribute_z_score: float = 2.5
    """A relation is pooled if its attributes co-occur so many standard deviations above chance."""
    attribute_prior_link_count: int = 30
    """The strength, in links, with which an attribute's lift is shrunk towards its relation's."""
    max_attribute_pair_count: float = 2e7
    """Beyond so many (link, attribute) pairs, a relation is weighted from a sample."""
    cosine_shrinkage: float = 0.1
    """This fraction of the mean squared norm is added to each squared norm in a cosine."""
    popularity_discount_exponent: float = 0.2
    """A query's targets weigh (degree + 1) to minus this power in its attribute profile."""

    # Signals: node features
    feature_pair_count: int = 20_000
    """The number of sampled node pairs on which a feature must reach `min_attribute_z_score`."""
    feature_prior_link_count: int = 5
    """The strength, in links, with which the mean profile of a target's queries is shrunk to 0."""
    nearest_history_length: int = 24
    nearest_link_budget: int = 2**12
    """The maximum number of a query's targets whose text is compared singly, and the link budget
    of each."""
    number_centers: tuple[float, ...] = (-2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2)
    number_bandwidth: float = 0.5
    """The centres and the width of the basis functions of a number, in normal scores."""

    # Signals: timestamps and order
    recency_half_lives: Mapping[str, int] = field(
        default_factory=lambda: {"latest": 3, "recent": 12}
    )
    """By variant: the number of a query's later links that halves a link's weight."""
    popularity_window_divisors: Mapping[str, int] = field(
        default_factory=lambda: {"long": 4, "medium": 32, "short": 256}
    )
    """By variant: a window holds the number of links before the cutoff, divided by this."""
    max_popularity_link_count: int = 400_000
    """The cap on that number of links, before the division."""
    sequence_history_length: int = 12
    """The number of a query's latest links that the sequence signal starts from."""
    sequence_history_decay: float = 0.8
    """The factor by which each of those links weighs less than the next one."""
    sequence_event_count: int = 100
    """The number of latest links to each of those targets that are followed."""
    sequence_window_size: int = 12
    """The number of links that are read before or after each followed link."""

    # Stage 1: retrieval
    feature_scales: tuple[float, float] = (0.1, 3.0)
    """A signal x gives one feature log(1 + x / scale) for each scale."""
    prior_weight: float = 0.1
    """The mean of the Gaussian prior on a base signal's weights. Optional signals have 0."""
    l2_penalty: float = 30.0
    negative_sample_count: int = 60
    """The expected number of sampled negatives per query, at most."""
    positive_sample_count: int = 15
    """The expected number of sampled positives per query, at most."""
    uniform_negative_fraction: float = 0.3
    """The fraction of negatives that is sampled uniformly. Without them, the loss would ignore
    weights that raise the targets to which the proposal model gives low scores."""
    min_likelihood_gain: float = 5.0
    """The log-likelihood that an optional signal must add. Noise adds 1 or less on average."""
    selection_round_count: int = 2
    signals_per_selection_round: int = 4

    # Stage 2: features
    candidate_list_length: int = 200
    svd_rank: int = 256
    attribute_svd_rank: int = 128
    svd_iteration_count: int = 2
    max_embedding_size: int = 2**26
    """The rank of an SVD is lowered so that its embedding has at most so many elements."""
    link_svd_degree_exponent: float = 0.25
    joint_svd_degree_exponent: float = 0.5
    """The powers of the degrees by which columns are divided before these two SVDs."""
    max_joint_attribute_weight: float = 3.0
    """In the joint SVD, a node's attributes together weigh at most so many links."""
    soft_maximum_sharpness: int = 8
    """The inverse temperature of the soft maximum over the cosines with a query's targets."""

    # Stage 2: MLP
    sampled_candidate_count: int = 48
    """The number of candidates of each list that are sampled for training."""
    sampling_exponent: float = 0.7
    """Candidates are sampled in proportion to this power of their stage 1 probability."""
    positive_sampling_mass: float = 0.5
    """The sampling weight that a list's positives get in addition, where all others sum to 1."""
    hidden_unit_count: int = 64
    dropout_rate: float = 0.3
    epoch_count: int = 7
    batch_size: int = 32
    learning_rate: float = 0.008
    warmup_step_count: int = 200
    """A long warm-up keeps the MLP's output small where there are few examples."""
    weight_decay: float = 0.1

    # Degree bias
    calibration_query_count: int = 64
    """The number of queries whose scores determine the offsets of deficient targets."""
    calibration_pair_count: int = 20_000
    """The number of sampled target pairs for each class of deficient targets."""
    min_reference_target_count: int = 20
    """Deficient targets are compared with at least so many of the least linked other targets."""

    def get_regularization_multiplier(self, has_global_cutoff: bool) -> float:
        """Return `temporal_regularization_multiplier` if `has_global_cutoff`, and 1 otherwise."""
        return self.temporal_regularization_multiplier if has_global_cutoff else 1
