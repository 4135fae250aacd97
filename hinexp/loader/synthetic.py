"""A seeded generator of Meetup-like data with topics, heavy-tailed degrees and few active users."""

import numpy as np
import pandas as pd

from hinexp.graph.matrices import Array
from hinexp.settings.data import Synthetic

OFF_TOPIC_PROBABILITY = 0.2
OWN_GROUP_PROBABILITY = 0.87


class _ClusterSampler:
    """Samples items from clusters, in proportion to log-normal weights."""

    def __init__(self, rng: np.random.Generator, item_clusters: Array, sigma: float) -> None:
        self.rng = rng
        self.item_clusters = item_clusters
        self.items = np.argsort(item_clusters, kind="stable")
        self.cumulative_weights = np.append(0, rng.lognormal(0, sigma, len(item_clusters)).cumsum())
        self.bounds = self.cumulative_weights[np.append(0, np.bincount(item_clusters).cumsum())]

    def sample_items(self, clusters: Array, noise_probability: float = 0) -> Array:
        """Sample an item from each of `clusters`, or with `noise_probability` from all items."""
        is_noise = self.rng.random(len(clusters)) < noise_probability
        low = np.where(is_noise, 0, self.bounds[clusters])
        high = np.where(is_noise, self.bounds[-1], self.bounds[clusters + 1])
        indices = np.searchsorted(
            self.cumulative_weights[1:-1], self.rng.uniform(low, high), side="right"
        )
        return self.items[indices]


def generate_tables(config: Synthetic) -> dict[str, pd.DataFrame]:
    """Generate six link tables with the sizes and seed of `config`, keyed by file name."""
    rng = np.random.default_rng(config.seed)
    topic_count = max(2, min(round(config.groups**0.5), config.venues, config.tags))
    groups, tags, venues = (
        _ClusterSampler(rng, np.arange(count) % topic_count, sigma)
        for count, sigma in ((config.groups, 1.3), (config.tags, 1.8), (config.venues, 1.2))
    )
    interests = rng.integers(topic_count, size=(config.users, 2))
    is_active = rng.permutation(config.users) < config.active_users

    def sample_users(inactive_mean: float, active_mean: float, min_count: int) -> Array:
        """Sample a degree for each user, and repeat the user's index that many times."""
        mean = np.where(is_active, active_mean * config.activity, inactive_mean)
        counts = rng.poisson(mean * rng.lognormal(-0.32, 0.8, config.users))
        counts = np.where(is_active, counts + min_count, np.minimum(counts + (min_count > 0), 4))
        return np.repeat(np.arange(config.users), counts)

    def sample_interests(user_ids: Array) -> Array:
        return np.asarray(interests[user_ids, (rng.random(len(user_ids)) < 0.3).astype(int)])

    def ensure_coverage(node_ids: Array, count: int) -> Array:
        """Replace duplicates in `node_ids` with unused ids, so that all `count` nodes occur."""
        unused = np.setdiff1d(np.arange(count), node_ids)
        duplicates = np.setdiff1d(
            np.arange(len(node_ids)), np.unique(node_ids, return_index=True)[1]
        )
        replaced = rng.permutation(duplicates)[: len(unused)]
        node_ids[replaced] = unused[: len(replaced)]
        return node_ids

    member_users = sample_users(inactive_mean=0.4, active_mean=4, min_count=1)
    member_groups = groups.sample_items(sample_interests(member_users), OFF_TOPIC_PROBABILITY)
    tag_users = sample_users(inactive_mean=1.5, active_mean=14, min_count=0)
    user_tags = ensure_coverage(
        tags.sample_items(sample_interests(tag_users), OFF_TOPIC_PROBABILITY), config.tags
    )
    tag_groups = np.repeat(np.arange(config.groups), 2 + rng.poisson(8, config.groups))
    event_groups = ensure_coverage(
        groups.sample_items(np.zeros(config.events, int), noise_probability=1), config.groups
    )
    event_venues = ensure_coverage(
        venues.sample_items(groups.item_clusters[event_groups], OFF_TOPIC_PROBABILITY),
        config.venues,
    )

    attendees = sample_users(inactive_mean=0.2, active_mean=12, min_count=5)
    first, last = (
        np.searchsorted(member_users, attendees),
        np.searchsorted(member_users, attendees, side="right"),
    )
    attendee_groups = np.minimum(member_groups[rng.integers(first, last)], event_groups.max())
    attended_events = _ClusterSampler(rng, event_groups, 1.0).sample_items(
        attendee_groups, 1 - OWN_GROUP_PROBABILITY
    )

    events = np.arange(config.events)
    pairs = {
        ("user", "group"): (member_users, member_groups),
        ("user", "tag"): (tag_users, user_tags),
        ("group", "tag"): (
            tag_groups,
            tags.sample_items(groups.item_clusters[tag_groups], OFF_TOPIC_PROBABILITY),
        ),
        ("group", "event"): (event_groups, events),
        ("user", "event"): (attendees, attended_events),
        ("event", "venue"): (events, event_venues),
    }
    return {
        f"{source_type}_{target_type}.csv": pd.DataFrame(
            {source_type: sources, target_type: targets}
        )
        for (source_type, target_type), (sources, targets) in pairs.items()
    }
