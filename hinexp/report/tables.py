"""The results of one run, or of several side by side, as a table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby

from hinexp.report import notes
from hinexp.report.advice import remove_advice
from hinexp.report.columns import (
    MetricColumn,
    build_breakdown_columns,
    build_learning_curve_columns,
    build_overall_columns,
    collapse_learning_curves,
    format_percentage,
)
from hinexp.report.table_model import (
    FOOTER_SECTION,
    Cell,
    Heading,
    ReportTable,
    TableRow,
    build_cell,
)
from hinexp.report.table_options import TableOptions
from hinexp.results.comparisons import (
    TRAINING_FRACTION_KEY,
    VariantRecords,
    get_curve_labels,
    get_train_share,
    resolve_labels,
)
from hinexp.results.manifest import (
    ExperimentDescription,
    MetricRecord,
    VariantRecord,
    get_caveats,
    get_repetition_unit,
)
from hinexp.results.protocol import describe_protocol
from hinexp.results.results import BREAKDOWN_SUBJECTS, BREAKDOWNS, Results
from hinexp.support.errors import UserError, build_unknown_name_error

_CORNER, _IMPROVEMENT = "Method", "Improvement"
_COUNTS = {"degree": "Test queries", "popularity": "Test links", "repeat": "Test links"}
_BREAKDOWN_TITLES = {
    "degree": "by the query's degree",
    "popularity": "by the target's popularity",
    "repeat": "for new targets and repeats",
    TRAINING_FRACTION_KEY: "by the fraction of training links",
}


def format_title(manifest: ExperimentDescription) -> str:
    """Return the name, the caveats and the description of the run in `manifest`."""
    title = manifest["name"] + format_caveats(manifest)
    description = manifest["config"].get("description")
    return f"{title}: {description}" if description else title


def format_caveats(manifest: ExperimentDescription) -> str:
    """Return each caveat of `manifest` in parentheses, after a space."""
    return "".join(f" ({caveat})" for caveat in get_caveats(manifest))


def collect_run_notes(manifest: ExperimentDescription) -> list[str]:
    """Return the notes of `manifest` that apply to all of its metric values."""
    sentences = []
    if manifest["config"]["dataset"].get("synthetic"):
        sentences.append(
            "The data is synthetic, so these metric values reproduce no published result."
        )
    if manifest["changes"]:
        sentences.append(f"Changed by: {' '.join(manifest['changes'])}")
    if "auc_empty_as_one" in manifest["config"]["metrics"]:
        sentences.append(
            "AUC (empty=1) is not a standard metric, but an interpretation fitted to published "
            "values."
        )
    return [*sentences, *manifest["notes"]]


def build_metric_heading(metric: MetricRecord) -> Heading:
    """Return the column heading of `metric`, grouped with its other cutoffs."""
    return Heading(metric["title"], metric["group"], f"@{metric['k']}" if metric["k"] else "")


def build_results_table(results: Results, advice: bool = True) -> ReportTable:
    """Return the table of all methods and metrics of `results`, with `advice` in its notes."""
    return build_comparison_table({results.manifest["name"]: results}, TableOptions(advice=advice))


def build_comparison_table(runs: Mapping[str, Results], options: TableOptions) -> ReportTable:
    """Return the table of `runs` that `options` select, with a column group for each run name."""
    if options.by is not None and options.by not in _BREAKDOWN_TITLES:
        raise build_unknown_name_error("breakdown", options.by, _BREAKDOWN_TITLES)
    variants, metrics = _merge_variants(runs, options), _select_metrics(runs, options)
    validate_renaming(runs, options, variants, metrics)
    shows_run_names = options.name_runs or len(runs) > 1
    # The default title of a split table names its only metric, which keeps the headings short.
    subject = "Results"
    is_titled = bool(options.by) and options.caption is None and len(metrics) == 1
    if is_titled:
        subject = options.get_metric_name(*next(iter(metrics.items())))
    headings, columns = [], []
    for name, run in runs.items():
        for metric, record in metrics.items():
            for column in _build_columns(run, metric, record, options.by):
                heading = _build_heading(options.get_metric_name(metric, record), column)
                if shows_run_names:
                    heading = _add_run_name(heading, column, options.get_display_name(name), run)
                elif is_titled:
                    heading = heading._replace(title=column.group_name)
                headings.append(heading)
                columns.append(column)
    rows = _build_rows(variants, columns, options)
    if options.std and all(cell.std is None for row in rows for cell in row.cells):
        raise UserError(
            "std needs a run with several seeds or folds, and is not available by degree or by "
            "popularity. Remove std, or run the config with more `seeds`."
        )
    title = _format_table_title(runs, options, subject)
    sentences = _collect_table_notes(runs, options, options.select_methods(variants), metrics)
    corner, protocol = options.get_display_name(_CORNER), _describe_protocols(runs, options)
    return ReportTable(corner, headings, rows, title, sentences, protocol)


def _merge_variants(runs: Mapping[str, Results], options: TableOptions) -> VariantRecords:
    variants: dict[str, VariantRecord] = {}
    for run in runs.values():
        for label, variant in run.manifest["rows"].items():
            variants.setdefault(label, variant)
    if options.by != TRAINING_FRACTION_KEY:
        return variants
    if options.train_share is not None:
        raise UserError(
            f"a table by {TRAINING_FRACTION_KEY} shows every fraction. "
            f"Remove train_share={options.train_share}."
        )
    if not any(TRAINING_FRACTION_KEY in variant["swept"] for variant in variants.values()):
        raise UserError(f"a table by {TRAINING_FRACTION_KEY} needs a config with a learning_curve.")
    return collapse_learning_curves(variants)


def _select_metrics(runs: Mapping[str, Results], options: TableOptions) -> dict[str, MetricRecord]:
    if options.by in BREAKDOWNS:
        metrics_by_run = [run.get_breakdown_record(options.by)["metrics"] for run in runs.values()]
        return options.select_metrics(metrics_by_run, BREAKDOWN_SUBJECTS)
    metrics_by_run = [run.manifest["metrics"] for run in runs.values()]
    return options.select_metrics(metrics_by_run, "metric of these runs")


def validate_renaming(
    runs: Mapping[str, Results],
    options: TableOptions,
    variants: VariantRecords,
    metrics: Mapping[str, MetricRecord],
) -> None:
    """Reject keys of `options.rename` that name nothing in `runs`, `variants` or `metrics`."""
    known = [*runs, *metrics, *(record["title"] for record in metrics.values())]
    for label, variant in variants.items():
        known += filter(None, [variant["sweep_of"], label, variant["section"]])
    known += [_CORNER, _IMPROVEMENT, *_COUNTS.values()]
    for name in options.rename:
        if name not in known:
            raise build_unknown_name_error("method, metric or run to rename", name, known)


def _build_columns(
    run: Results, metric: str, record: MetricRecord, by: str | None
) -> list[MetricColumn]:
    if by is None:
        return build_overall_columns(run, metric, record)
    if by == TRAINING_FRACTION_KEY:
        return build_learning_curve_columns(run, metric, record)
    return build_breakdown_columns(run, metric, record, by)


def _build_heading(title: str, column: MetricColumn) -> Heading:
    if column.group_name:
        return Heading(f"{title}, {column.group_name}", title, column.group_name)
    return (
        build_metric_heading(column.metric) if title == column.metric["title"] else Heading(title)
    )


def _add_run_name(heading: Heading, column: MetricColumn, name: str, run: Results) -> Heading:
    title = f"{name}{format_caveats(run.manifest)}: {heading.title}"
    if column.group_name:
        return Heading(title, f"{name}: {heading.group}", heading.short)
    return Heading(title, name, heading.title)


def _build_rows(
    variants: VariantRecords, columns: Sequence[MetricColumn], options: TableOptions
) -> list[TableRow]:
    """Build the rows. On a learning curve, methods are grouped and ranked by training fraction."""
    sorted_labels = sorted(
        options.select_methods(variants), key=lambda label: get_train_share(variants[label])
    )
    labels_by_fraction = {
        fraction: list(labels)
        for fraction, labels in groupby(
            sorted_labels, lambda label: get_train_share(variants[label])
        )
    }
    improved = resolve_labels(variants, options.improvement) if options.improvement else []
    if improved and not set(improved) & set(sorted_labels):
        raise UserError(f"improvement='{options.improvement}' is not among the rows. Add it.")
    rows = []
    for fraction, labels in labels_by_fraction.items():
        fraction_title = (
            f"{format_percentage(fraction)} of the training links"
            if len(labels_by_fraction) > 1
            else ""
        )
        cells_by_column = [
            column.build_cells(labels, options.digits, options.std) for column in columns
        ]
        for label, *cells in zip(labels, *cells_by_column, strict=True):
            variant = variants[label]
            section = ": ".join(
                filter(None, [fraction_title, options.get_display_name(variant["section"] or "")])
            )
            rows.append(
                TableRow(
                    options.get_method_name(label, variant["sweep_of"]), cells, section or None
                )
            )
        improved_labels = [label for label in labels if label in improved]
        if len(improved_labels) > 1:
            raise UserError(
                f"improvement='{options.improvement}' must name one method. "
                f"Use one of: {', '.join(improved_labels)}."
            )
        if improved_labels:
            gains = [column.compute_improvement(improved_labels[0], labels) for column in columns]
            rows.append(TableRow(options.get_display_name(_IMPROVEMENT), gains, FOOTER_SECTION))
    if options.by in _COUNTS:
        counts = [_build_count_cell(column.count) for column in columns]
        rows.append(TableRow(options.get_display_name(_COUNTS[options.by]), counts, FOOTER_SECTION))
    return rows


def _build_count_cell(count: float | None) -> Cell:
    """Format `count`, which is a mean over splits and may be fractional."""
    return build_cell(None) if count is None else Cell(f"{count:,.1f}".removesuffix(".0"), count)


def _format_table_title(runs: Mapping[str, Results], options: TableOptions, subject: str) -> str:
    """Return the default title or the caption. Either includes each run's caveats."""
    manifests = {options.get_display_name(name): run.manifest for name, run in runs.items()}
    if options.caption is None:
        if len(runs) == 1 and options.by is None:
            ((name, manifest),) = manifests.items()
            return format_title(manifest).replace(manifest["name"], name, 1)
        title = ", ".join(name + format_caveats(manifest) for name, manifest in manifests.items())
        return f"{subject} on {title}" + (
            f", {_BREAKDOWN_TITLES[options.by]}" if options.by else ""
        )
    caveats = {name: ", ".join(get_caveats(manifest)) for name, manifest in manifests.items()}
    if len(set(caveats.values())) == 1:
        suffix = next(iter(caveats.values()))
    else:
        suffix = "; ".join(f"{name}: {caveat}" for name, caveat in caveats.items() if caveat)
    return f"{options.caption.rstrip('. ')} ({suffix})" if suffix else options.caption


def _describe_protocols(runs: Mapping[str, Results], options: TableOptions) -> str:
    """Return a sentence for each distinct protocol of `runs`, naming its runs if they differ."""
    names_by_protocol = defaultdict(list)
    for name, run in runs.items():
        names_by_protocol[describe_protocol(run.manifest)].append(options.get_display_name(name))
    if len(names_by_protocol) == 1:
        return f"Protocol: {next(iter(names_by_protocol))}."
    return " ".join(
        f"Protocol of {', '.join(names)}: {protocol}."
        for protocol, names in names_by_protocol.items()
    )


def _collect_table_notes(
    runs: Mapping[str, Results],
    options: TableOptions,
    selected_labels: Sequence[str],
    metrics: Mapping[str, MetricRecord],
) -> list[str]:
    """Return the notes of all `runs`. Those that they share appear once."""
    notes_by_run = {
        options.get_display_name(name): _describe_run(run, options, selected_labels, metrics)
        for name, run in runs.items()
    }
    first = next(iter(notes_by_run.values()))
    shared = [note for note in first if all(note in others for others in notes_by_run.values())]
    sentences = list(shared)
    if options.std:
        splits_by_run = [run.manifest["splits"] for run in runs.values()]
        units = {get_repetition_unit(splits) for splits in splits_by_run if len(splits) > 1}
        unit = " or ".join(sorted(units))
        sentences.append(f"Values are the mean ± the standard deviation over the {unit}.")
    for name, run_notes in notes_by_run.items():
        specific = [note for note in run_notes if note not in shared]
        if specific:
            sentences.append(f"{name}: {' '.join(specific)}")
    if options.improvement:
        name = options.get_display_name(options.improvement)
        sentences.append(
            f"{options.get_display_name(_IMPROVEMENT)} is that of {name} over the best other "
            "method."
        )
    return sentences


def _describe_run(
    run: Results,
    options: TableOptions,
    selected_labels: Sequence[str],
    metrics: Mapping[str, MetricRecord],
) -> list[str]:
    manifest = run.manifest
    curve_labels = get_curve_labels(manifest["rows"])
    all_names = {
        name: options.get_method_name(name, variant["sweep_of"])
        for label, variant in manifest["rows"].items()
        for name in (label, curve_labels[label])
    }
    if options.by in BREAKDOWNS:
        legend = [notes.describe_breakdown_groups(run, options.by, metrics)]
    else:
        legend = notes.describe_significance_marks(run, metrics, all_names)
    sentences = legend
    if options.notes:
        names = {
            label: all_names[label]
            for label, curve_label in curve_labels.items()
            if (curve_label if options.by == TRAINING_FRACTION_KEY else label) in selected_labels
        }
        sentences = [
            notes.describe_test_size(manifest),
            *legend,
            notes.describe_selected_hyperparameters(manifest, names, options.advice),
        ]
        if not options.advice:
            manifest = manifest.copy()
            manifest["notes"] = [remove_advice(note, manifest) for note in manifest["notes"]]
        sentences += notes.filter_method_notes(collect_run_notes(manifest), manifest, names)
    return list(filter(None, sentences))
