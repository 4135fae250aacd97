"""The verdict on a claim over all its experiments, and what that verdict depends on."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from hinexp.report.table_model import Cell, ReportTable
from hinexp.reproduction import claims
from hinexp.reproduction.claims import HOLDS, Evidence, Interval, combine_verdicts
from hinexp.reproduction.diagnosis_runs import DiagnosisRun
from hinexp.reproduction.grid_boundaries import describe_grid_boundaries
from hinexp.reproduction.sources import (
    Claim,
    Runs,
    format_run_title,
    get_plan,
    is_original,
    load_published_values,
)

OWN_AUTHOR = "hinexp"
_DIFFERENCE = "Difference (95% interval)"


class ClaimVerdict(NamedTuple):
    text: str
    verdict: str
    cells: Sequence[str]
    """How many experiments it holds in, the deciding comparison, and that one's difference."""
    notes: Sequence[str]
    """What the verdict depends on."""
    evidence_table: ReportTable
    """A row for each experiment and interpretation."""


def evaluate_claim(
    claim: Claim, author: str, runs: Runs, diagnosis_runs: Mapping[str, DiagnosisRun]
) -> ClaimVerdict:
    """Test a claim on all its experiments.

    The verdict uses our default interpretation and all methods. Notes give any other verdict that
    results from another interpretation, or from leaving out the reconstructed methods.

    Args:
        claim: The claim.
        author: Its key under `claims`. A paper's claim gets no verdict from `other_protocols`.
        runs: The available results.
        diagnosis_runs: The further measurements of the Meetup runs, by experiment.
    """
    plan = get_plan()
    ignored = plan["other_protocols"] if author != OWN_AUTHOR else ()
    names = [name for name in claim["experiments"] if name in runs]
    valid_names = [name for name in names if is_original(runs[name]) and name not in ignored]

    def collect_evidence(suffix: str = "", excluded: Collection[str] = ()) -> dict[str, Evidence]:
        outcomes = {
            name: _run_test(claim, name, runs, diagnosis_runs, suffix, excluded) for name in names
        }
        return {name: outcome for name, outcome in outcomes.items() if outcome}

    def get_verdict(evidence: Mapping[str, Evidence], subset: Collection[str] = names) -> str:
        counted = (name for name in valid_names if name in evidence and name in subset)
        return combine_verdicts(evidence[name].verdict for name in counted)

    def has_reconstructed_method(name: str) -> bool:
        return any(label in runs[name].manifest["rows"] for label in plan["reconstructed_methods"])

    evidence = collect_evidence()
    verdict, all_evidence, notes = get_verdict(evidence), list(evidence.items()), []
    if claim.get("depends_on_restart"):
        for restart in plan["restart_interpretations"].values():
            other_evidence = collect_evidence(restart["suffix"])
            all_evidence += other_evidence.items()
            other = get_verdict(other_evidence)
            # A difference that only comes from fewer experiments is not the interpretation's.
            if other not in (verdict, get_verdict(evidence, subset=other_evidence)):
                notes.append(f"With {restart['phrase']}: {other}.")
    if author != OWN_AUTHOR and any(map(has_reconstructed_method, valid_names)):
        other = get_verdict(collect_evidence(excluded=plan["reconstructed_methods"]))
        if other != verdict:
            notes.append(f"Rests on reconstructed methods. Without them: {other}.")
    if "note" in claim:
        notes.append(claim["note"])
    cells = _summarize_evidence(
        {name: evidence[name] for name in valid_names if name in evidence}, runs
    )

    rows = [
        [
            format_run_title(name, runs[name]),
            outcome.summary,
            outcome.ratio and Cell(f"{outcome.ratio:.2f}", outcome.ratio),
            _format_interval(outcome.difference, digits=4),
            outcome.verdict if name in valid_names else "no verdict",
        ]
        for name, outcome in all_evidence
    ]
    header = ["Experiment", "Deciding comparison", "Ratio", _DIFFERENCE, "Verdict"]
    table = ReportTable.from_values(header, rows, f"{claim['text']}: {verdict}")
    return ClaimVerdict(claim["text"], verdict, cells, notes, table)


def _summarize_evidence(evidence: Mapping[str, Evidence], runs: Runs) -> list[str]:
    """Return `ClaimVerdict.cells` for the `evidence` that counts, by experiment."""
    if not evidence:
        return ["", "no run on the real data", ""]
    verdicts = [outcome.verdict for outcome in evidence.values()]
    name = list(evidence)[verdicts.index(combine_verdicts(verdicts))]
    return [
        f"{verdicts.count(HOLDS)} of {len(verdicts)}",
        f"{format_run_title(name, runs[name])}: {evidence[name].summary}",
        _format_interval(evidence[name].difference),
    ]


def _run_test(
    claim: Claim,
    name: str,
    runs: Runs,
    diagnosis_runs: Mapping[str, DiagnosisRun],
    suffix: str,
    excluded: Collection[str],
) -> Evidence | None:
    """Run the test that `claim` names on the experiment `name`."""
    match claim.get("test"):
        case "stars":
            (table,) = (
                table
                for table in load_published_values()["tables"]
                if "star_levels" in table
                and name in (table["experiment"], table["interpretation"]["experiment"])
            )
            return claims.evaluate_stars(table, runs[name], excluded)
        case "reinforcement":
            return claims.evaluate_reinforcement(claim["methods"][0], runs[name])
        case "weight_transfer":
            values = diagnosis_runs[name]["weight_transfer"] if name in diagnosis_runs else None
            return claims.evaluate_weight_transfer(*values) if values else None
    return claims.evaluate_ranking_claim(claim, runs[name], suffix, excluded)


def build_claims_table(verdicts: Sequence[ClaimVerdict], title: str = "") -> ReportTable:
    """Build a table named `title` with one row for each of `verdicts`."""
    header = ["Claim", "Verdict", "Holds in", "Deciding comparison", _DIFFERENCE, "Note"]
    rows = [
        [text, Cell(verdict, is_best=True), *cells, " ".join(notes)]
        for text, verdict, cells, notes, _ in verdicts
    ]
    return ReportTable.from_values(header, rows, title)


def build_boundary_table(own_claims: Sequence[Claim], runs: Runs) -> ReportTable:
    """Build a table of the baselines of `own_claims` that chose a grid boundary in `runs`."""
    rows = []
    for claim in own_claims:
        for name in filter(runs.__contains__, claim["experiments"]):
            evidence = claims.evaluate_ranking_claim(claim, runs[name])
            for label in evidence.baselines if evidence else ():
                variant = runs[name].manifest["rows"][label]
                if phrases := describe_grid_boundaries(variant, claim["metric"]):
                    rows.append([format_run_title(name, runs[name]), label, "; ".join(phrases)])
    return ReportTable.from_values(["Experiment", "Baseline", "Chosen boundary value"], rows)


def _format_interval(interval: Interval | None, digits: int = 3) -> str:
    if interval is None:
        return ""
    mean, low, high = (f"{value:+.{digits}f}" for value in interval)
    has_interval = interval[1] <= interval[2]  # both are NaN with a single split
    return f"{mean} ({low} to {high})" if has_interval else mean
