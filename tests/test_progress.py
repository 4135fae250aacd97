import time
from contextlib import closing

import pytest

import hinexp
from hinexp.execution import progress
from hinexp.execution.runner import JobRunner
from tests.support import BOOKS, run_cli

pytestmark = pytest.mark.usefixtures("books")


def test_reporter_logs_without_updates(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_TICKS", 0.001)
    with closing(progress.ProgressReporter()) as reporter:
        reporter.update(0.5, "2 jobs", "EASE, seed 0")
        assert not capsys.readouterr().err
        monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
        for _ in range(10_000):
            if logged := capsys.readouterr().err:
                break
            time.sleep(0.001)
    assert logged.startswith("50% of 2 jobs (EASE, seed 0), after ")


@pytest.mark.parametrize("seconds", [0, 1000])
def test_progress_is_monotonic_across_rounds(seconds, monkeypatch, capsys):
    run_jobs = JobRunner.run_jobs

    def run_one_job_per_round(runner, jobs, later_job_count=0):
        jobs = list(jobs)
        for number, job in enumerate(jobs, 1):
            run_jobs(runner, [job], len(jobs) - number)

    monkeypatch.setattr(JobRunner, "run_jobs", run_one_job_per_round)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", seconds)
    hinexp.run(BOOKS | {"methods": {"P": "popularity"}, "seeds": [0, 1, 2, 3]})
    lines = capsys.readouterr().err.splitlines()
    percentages = [int(line.split("% of 4 jobs (P, seed")[0]) for line in lines]
    assert percentages == sorted(percentages)
    assert {25, 50, 100} <= set(percentages) if seconds == 0 else not percentages


def test_recommend_all_reports_progress_to_stderr(monkeypatch):
    hinexp.fit(BOOKS | {"methods": {"P": "popularity"}}, "P").save("m")
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    result = run_cli("recommend", "m", "--all", "--format", "csv")
    assert "50% of the recommendations (m)" in result.stderr and "%" not in result.stdout
