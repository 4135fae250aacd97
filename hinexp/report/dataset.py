"""Tables of dataset statistics: what was read, merged, dropped and split."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from hinexp.report.table_model import Cell, ReportTable
from hinexp.results.manifest import get_repetition_unit

_MAX_LISTED_TYPES = 8
_YEAR_1000, _YEAR_10000 = -30_610_224_000, 253_402_300_800
Manifest = Mapping[str, Any]


def build_mean_cell(value: float) -> Cell:
    """Return a cell that shows `value` with two decimals."""
    return Cell(f"{value:,.2f}", value)


def build_data_tables(manifest: Manifest) -> list[ReportTable]:
    """Return the non-empty statistics tables of `manifest`. A knowledge graph is one relation."""
    tables = [
        _build_node_table(manifest),
        _build_feature_table(manifest),
        _build_relation_table(manifest),
        *(_build_type_table(manifest, name) for name in _group_by_declaration(manifest)),
        _build_dropped_row_table(manifest),
        _build_filter_table(manifest),
        _build_timestamp_table(manifest),
        _build_split_table(manifest["splits"], get_repetition_unit(manifest["splits"])),
    ]
    return [table for table in tables if table.rows]


def build_path_table(probes: list[dict[str, Any]]) -> ReportTable:
    """Return the table of the meta-path `probes`, sorted by descending nDCG@10."""
    best_first = sorted(probes, key=lambda probe: -probe["ndcg@10"])
    rows = [[probe[key] for key in ("path", "auc", "recall@10", "ndcg@10")] for probe in best_first]
    title = "Ranking accuracy of each short meta-path on a sample of the validation links"
    return ReportTable.from_values(
        ["Path", "AUC", "Recall@10", "nDCG@10"], rows, title if rows else ""
    )


def _group_by_declaration(manifest: Manifest) -> dict[str, list[dict[str, Any]]]:
    """Return the network's relations, grouped by the config entry that declares them."""
    parts = defaultdict(list)
    for name, relation in manifest["network"]["relations"].items():
        parts[relation.get("graph") or name].append(relation)
    return parts


def _format_node_types(manifest: Manifest, relations: list[dict[str, Any]]) -> str:
    nodes = manifest["network"]["nodes"]
    ends = ((nodes[part["from"]]["letter"], nodes[part["to"]]["letter"]) for part in relations)
    return ", ".join(dict.fromkeys(f"{source} → {target}" for source, target in ends))


def _build_node_table(manifest: Manifest) -> ReportTable:
    statistics = manifest["reading"]
    read, merged = statistics["nodes_read"], statistics["merged_ids"]
    rows = [
        (name, nodes["letter"], read[name], merged.get(name, 0), nodes["count"])
        for name, nodes in manifest["network"]["nodes"].items()
    ]
    notes = [
        f"{items['count']:,} of the {read[items['type']]:,} {items['type']} nodes are among the "
        f"{name} ids that were read. They count as {items['type']} nodes only."
        for name, items in statistics.get("included", {}).items()
    ]
    table = ReportTable.from_values(["Node type", "Letter", "Read", "Merged ids", "Nodes"], rows)
    return replace(table, notes=notes)


def _build_feature_table(manifest: Manifest) -> ReportTable:
    statistics = manifest["reading"]
    rows = [
        (name, *(feature[key] for key in ("name", "kind", "dimension", "nodes")))
        for name, features in statistics.get("features", {}).items()
        for feature in features
    ]
    header = ["Node type", "Feature", "Kind", "Dimension", "Nodes read with a value"]
    return ReportTable.from_values(header, rows)


def _build_relation_table(manifest: Manifest) -> ReportTable:
    rows = []
    for name, parts in _group_by_declaration(manifest).items():
        read = manifest["reading"]["ids"][name]
        pairs, sources, targets = read["pairs"], read["source"], read["target"]
        distinct = read.get("distinct_pairs")
        means = [Cell("")] * 2  # for results that were stored without that count
        if distinct is not None:
            means = [build_mean_cell(distinct / max(count, 1)) for count in (sources, targets)]
        links = sum(part["links"] for part in parts)
        counts = pairs, "" if distinct is None else distinct, sources, targets
        rows.append((name, _format_node_types(manifest, parts), *counts, *means, links))
    header = ["Relation", "Node types", "Pairs read", "Distinct", "From ids", "To ids"]
    table = ReportTable.from_values([*header, "Per from", "Per to", "Links"], rows)
    note = (
        "Pairs read includes duplicates. Per from and Per to are distinct pairs for each id, as "
        "read. Links are counted after merging, `keep` and the filters."
    )
    return replace(table, notes=[note])


def _build_type_table(manifest: Manifest, graph: str) -> ReportTable:
    """Return the largest relation types of the knowledge graph `graph`, by their config names."""
    parts = defaultdict(list)
    links = Counter[str]()
    for relation in _group_by_declaration(manifest)[graph]:
        if relation.get("type") is not None:
            name = f"{graph}.{relation['type']}"
            parts[name].append(relation)
            links[name] += relation["links"]
    ranked = links.most_common()
    rows = [
        (name, _format_node_types(manifest, parts[name]), count)
        for name, count in ranked[:_MAX_LISTED_TYPES]
    ]
    remaining = ranked[_MAX_LISTED_TYPES:]
    if remaining:
        rows.append((f"{len(remaining):,} more", "", sum(count for _, count in remaining)))
    return ReportTable.from_values(
        [f"Types of {graph} ({len(ranked):,})", "Node types", "Links"], rows
    )


def _build_dropped_row_table(manifest: Manifest) -> ReportTable:
    statistics = manifest["reading"]
    counts_by_source = list(statistics["relations"].items())
    counts_by_source += [
        (f"{name} mapping", counts) for name, counts in statistics.get("mappings", {}).items()
    ]
    counts_by_source += [
        (f"{name} list", counts) for name, counts in statistics.get("lists", {}).items()
    ]
    rows = [
        (name, reason, count)
        for name, counts in counts_by_source
        for reason, count in counts.items()
        if reason != "rows"
    ]
    return ReportTable.from_values(["Relation", "Dropped rows or pairs", "Count"], rows)


def _build_filter_table(manifest: Manifest) -> ReportTable:
    relations = manifest["network"]["relations"]
    rows = []
    for applied in manifest["reading"]["filters"]:
        links = Counter[str]()
        for name, count in applied["links"].items():
            links[relations[name].get("graph") or name] += count
        rows.append((applied["filter"], _format_counts(applied["nodes"]), _format_counts(links)))
    return ReportTable.from_values(["Filter", "Nodes dropped", "Links dropped"], rows)


def _format_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items()) or "none"


def _build_timestamp_table(manifest: Manifest) -> ReportTable:
    rows = []
    for name, parts in _group_by_declaration(manifest).items():
        times = [time for part in parts for time in part["times"]]
        if times:
            rows.append((name, _format_timestamp(min(times)), _format_timestamp(max(times))))
    return ReportTable.from_values(["Relation", "First timestamp", "Last timestamp"], rows)


def _format_timestamp(seconds: float) -> str:
    """Format `seconds` as a date, unless it is a year, a sequence index or out of range."""
    if abs(seconds) < 1e6 or not _YEAR_1000 < seconds < _YEAR_10000:
        return f"{seconds:g}"
    return f"{datetime(1970, 1, 1) + timedelta(seconds=seconds):%Y-%m-%d %H:%M}"


def _build_split_table(splits: list[dict[str, Any]], unit: str) -> ReportTable:
    count_keys = [key for key in splits[0] if key not in ("seed", "fold", "split")]
    by_key = {key: [split[key] for split in splits] for key in count_keys}
    if len(splits) == 1:
        return ReportTable.from_values(
            ["Split", "Count"], ((key, counts[0]) for key, counts in by_key.items())
        )
    rows = ((key, counts[0], min(counts), max(counts)) for key, counts in by_key.items())
    return ReportTable.from_values([f"{len(splits)} {unit}", "First", "Min", "Max"], rows)
