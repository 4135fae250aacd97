"""Tests which departures from the stated protocol give the ratios that Nandanwar et al. publish.

A departure is a combination of a restart interpretation, a masking rule and a version of RWR.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from hinexp.report.page import Block, Title
from hinexp.report.table_model import Cell, ReportTable, TableRow
from hinexp.reproduction.claims import find_best_method
from hinexp.reproduction.comparison import get_published_values
from hinexp.reproduction.diagnosis_runs import (
    MAIN_METRIC,
    MAX_QUERY_COUNT,
    NMF,
    RWR,
    TYPED_WALKS,
    DiagnosisRun,
)
from hinexp.reproduction.pages import RESTART_NOTE
from hinexp.reproduction.sources import (
    PublishedTable,
    Runs,
    format_run_title,
    get_plan,
    group_tables_by_task,
    is_original,
)
from hinexp.reproduction.table_verdicts import (
    MAX_RATIO_FACTOR,
    compute_ratio_factors,
    compute_ratios,
)

_METHODS = (RWR, NMF, *TYPED_WALKS)
_UNMASKED_METHODS = {
    "": (),
    "training links left in the ranking": _METHODS,
    "training links left in the baselines' rankings only": _METHODS[:3],
}
"""By the description of each masking rule."""
_INTRODUCTION = (
    "This is a diagnosis. It changes no default and no verdict.",
    "Nandanwar et al. report baselines that collapse: RWR, NMF and Uni-HeteRec on tags, and NMF on "
    "groups. We tried the plausible departures from their stated protocol. A match is a hypothesis "
    "about what they ran, and no evidence that they did. The crawls differ too, which alone may "
    "explain the gap.",
    "Each cell divides the nDCG@10 of the paper's best method by that of the column's method. It "
    "has one ratio for each of our crawls, and then the paper's two in brackets. A cell is bold if "
    f"each of ours is within a factor of {MAX_RATIO_FACTOR} of one of the paper's. The values come "
    f"from the first split, with a seeded sample of at most {MAX_QUERY_COUNT} test queries. "
    "Weights are always learned with the training links masked.",
)


class _Departure(NamedTuple):
    restart_phrase: str
    restart_suffix: str
    masking: str
    rwr_label: str

    @property
    def changes(self) -> list[str]:
        rwr_change = self.rwr_label if self.rwr_label != RWR else ""
        return list(filter(None, [self.restart_phrase, self.masking, rwr_change]))

    @property
    def title(self) -> str:
        title = "; ".join(self.changes) or "the stated protocol"
        return title[0].upper() + title[1:]


class _Trial(NamedTuple):
    departure: _Departure
    ratios: pd.DataFrame
    """Methods × our crawls."""
    expected: pd.DataFrame
    """The published ratios, methods × the paper's crawls."""
    factors: pd.Series
    """For each method, the largest factor between one of our ratios and the nearest published."""

    @property
    def matches(self) -> set[str]:
        return set(self.factors.index[self.factors <= MAX_RATIO_FACTOR])


class Diagnosis(NamedTuple):
    findings: list[str]
    """A paragraph for each task that was measured on unchanged real data."""
    blocks: list[Block]
    """The whole page."""


def build_diagnosis(runs: Runs, diagnosis_runs: Mapping[str, DiagnosisRun]) -> Diagnosis:
    """Compare every departure in `diagnosis_runs` of `runs` with the published tables."""
    rows, precision_rows, original_trials = list[TableRow](), [], {}
    for task, tables in reversed(group_tables_by_task().items()):
        names = [name for name in tables[0]["other_crawls"] if name in diagnosis_runs]
        if not names:
            continue
        titled = {format_run_title(name, runs[name]): diagnosis_runs[name] for name in names}
        trials = _run_trials(list(titled.values()), tables)
        if all(is_original(runs[name]) for name in names):
            original_trials[task] = trials
        section = f"{find_best_method(tables[0])} over each method: {', '.join(titled)}"
        for trial in trials:
            if trial.departure.rwr_label == RWR or len(trial.departure.changes) == 1:
                rows.append(_build_row(trial.departure.title, trial, section))
        closest = _find_closest(trials)
        label = f"Closest of all {len(trials)}. {closest.departure.title}"
        rows.append(_build_row(label, closest, section))
        precision_rows += _list_precision_rows(tables, titled)
    findings = [_summarize_task(task, original_trials) for task in original_trials]
    if not rows:
        return Diagnosis([], [_INTRODUCTION[0], "It needs a current run on a real Meetup crawl."])

    empty_table = ReportTable.from_values(["Departure", *_METHODS], [])
    blocks: list[Block] = [
        _INTRODUCTION[0],
        *findings,
        Title("Ratios under each departure"),
        *_INTRODUCTION[1:],
        RESTART_NOTE,
        ReportTable(empty_table.corner, empty_table.headings, rows),
        Title("Precision at 1 and at 10"),
        "The paper's NMF has a precision that rises with k. That suggests training links left in "
        "the ranking, although the paper says that NMF ranks missing entries only. A cell is bold "
        "if the precision rises.",
        ReportTable.from_values(["Data", "Training links", *_METHODS], precision_rows),
    ]
    return Diagnosis(findings, blocks)


def _run_trials(
    diagnosis_runs: Sequence[DiagnosisRun], tables: Sequence[PublishedTable]
) -> list[_Trial]:
    """Compare each departure with the `tables` of one task, starting with the stated protocol."""
    best = find_best_method(tables[0])
    expected = pd.concat(
        [compute_ratios(get_published_values(table)[MAIN_METRIC], best) for table in tables], axis=1
    )
    restarts = [("", "")]
    for interpretation in get_plan()["restart_interpretations"].values():
        restarts.append((interpretation["phrase"], interpretation["suffix"]))
    rwr_labels, trials = [RWR, *diagnosis_runs[0]["rwr_variants"]], []
    for rwr_label, restart, masking in product(rwr_labels, restarts, _UNMASKED_METHODS):
        departure = _Departure(*restart, masking, rwr_label)
        ratios = [compute_ratios(_get_values(scores, departure), best) for scores in diagnosis_runs]
        factors = [
            np.minimum.reduce(
                [compute_ratio_factors(actual, column) for _, column in expected.items()]
            )
            for actual in ratios
        ]
        worst_factors = pd.Series(np.max(factors, axis=0), expected.index)
        trials.append(_Trial(departure, pd.concat(ratios, axis=1), expected, worst_factors))
    return trials


def _get_values(diagnosis_run: DiagnosisRun, departure: _Departure) -> pd.Series:
    """Return the main metric of each of the five methods under `departure`."""
    labels = {RWR: departure.rwr_label, NMF: NMF}
    labels |= {method: method + departure.restart_suffix for method in TYPED_WALKS}
    values = {}
    for method, label in labels.items():
        is_unmasked = method in _UNMASKED_METHODS[departure.masking]
        values[method] = diagnosis_run["unmasked" if is_unmasked else "masked"][label][MAIN_METRIC]
    return pd.Series(values)


def _find_closest(trials: Sequence[_Trial]) -> _Trial:
    """Return the trial whose worst ratio is best, and among equals the one with fewest changes."""
    return min(trials, key=lambda trial: (trial.factors.max(), len(trial.departure.changes)))


def _summarize_task(task: str, trials_by_task: Mapping[str, Sequence[_Trial]]) -> str:
    """Say which departures give the ratios of `task`, all at once and each missing one alone."""
    trials = trials_by_task[task]
    closest, methods = _find_closest(trials), list(trials[0].factors.index)
    complete_count = sum(len(trial.matches) == len(methods) for trial in trials)
    sentences = [
        f"On {task}, {complete_count or 'none'} of {len(trials)} combinations of departures from "
        f"the stated protocol {'give' if complete_count > 1 else 'gives'} all {len(methods)} "
        f"published ratios within a factor of {MAX_RATIO_FACTOR}."
    ]
    if closest.departure.changes:
        sentences.append(
            f"The closest is off by a factor of {closest.factors.max():.1f}: "
            f"{', and '.join(closest.departure.changes)}."
        )
        sentences += [
            f"On {other_task} it is off by a factor of {trial.factors.max():.1f}."
            for other_task, other_trials in trials_by_task.items()
            for trial in other_trials
            if other_task != task and trial.departure == closest.departure
        ]
    for method in methods:
        if method not in trials[0].matches:
            matching = [trial.departure.changes for trial in trials if method in trial.matches]
            fewest = min(map(len, matching), default=0)
            simplest = [" plus ".join(changes) for changes in matching if len(changes) == fewest]
            outcome = f"matches with {', or with '.join(simplest)}" if simplest else "never matches"
            sentences.append(f"The ratio to {method} {outcome}.")
    return " ".join(sentences)


def _build_row(label: str, trial: _Trial, section: str) -> TableRow:
    expected = trial.expected

    def format_ratios(ratios: pd.Series) -> str:
        return ", ".join(f"{ratio:.1f}" for ratio in ratios)

    def build_cell(method: str) -> Cell:
        if method not in expected.index:
            return Cell("1")
        text = f"{format_ratios(trial.ratios.loc[method])} ({format_ratios(expected.loc[method])})"
        return Cell(text, is_best=method in trial.matches)

    return TableRow(label, list(map(build_cell, _METHODS)), section)


def _list_precision_rows(
    tables: Sequence[PublishedTable], diagnosis_runs: Mapping[str, DiagnosisRun]
) -> list[list[object]]:
    """Return a row for each published table, and two for each of `diagnosis_runs`, by title."""

    def build_cells(values: Mapping[str, Mapping[str, float]]) -> list[Cell]:
        pairs = [(values[name]["precision@1"], values[name]["precision@10"]) for name in _METHODS]
        return [Cell(f"{top:.3f}, {ten:.3f}", is_best=ten > top) for top, ten in pairs]

    rows: list[list[object]] = []
    for table in tables:
        cells = build_cells(get_published_values(table).to_dict("index"))
        rows.append([f"{table['crawl']} {table['task']}", "as published", *cells])
    for title, diagnosis_run in diagnosis_runs.items():
        rows.append([title, "masked", *build_cells(diagnosis_run["masked"])])
        rows.append([title, "left in", *build_cells(diagnosis_run["unmasked"])])
    return rows
