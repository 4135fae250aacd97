"""Tests of the suite runner that `reproduce` and `leaderboard` share."""

import pytest

from hinexp.config.loading import load_config
from hinexp.experiment.suite import (
    ErrorKind,
    ExperimentError,
    report_suite_errors,
    run_experiment_suite,
)
from hinexp.loader.download import DownloadError
from hinexp.support.errors import MissingDataError, UserError


@pytest.mark.parametrize(
    ("error_class", "kind"),
    [
        (UserError, ErrorKind.INVALID_INPUT),
        (MissingDataError, ErrorKind.DATA_MISSING),
        (DownloadError, ErrorKind.DOWNLOAD_FAILED),
    ],
)
def test_suite_records_redacted_error_and_continues(tmp_path, error_class, kind):
    path = tmp_path / "restaurant" / "a.csv"

    def run_one(experiment):
        if experiment.config.name == "restaurant":
            raise error_class(f"cannot read {path}.")
        return "result"

    messages, configs = [], {name: load_config(name) for name in ("restaurant", "youshu")}
    first, second = run_experiment_suite(configs, run_one, tmp_path, messages.append).values()
    assert (first.result, first.errors) == (None, [(kind, "cannot read data/restaurant/a.csv.")])
    assert (second.result, second.errors) == ("result", [])
    assert messages[::2] == ["[1/2] restaurant", "[2/2] youshu"] and str(path) in messages[1]


@pytest.mark.parametrize(
    ("kinds", "allow_missing_data", "expected_status", "expected_line_count"),
    [
        ([], False, 0, 0),
        ([ErrorKind.DATA_MISSING], True, 0, 0),
        ([ErrorKind.DATA_MISSING], False, 2, 1),
        ([ErrorKind.DOWNLOAD_FAILED], True, 2, 1),
        ([ErrorKind.INVALID_INPUT], True, 1, 1),
        ([ErrorKind.DOWNLOAD_FAILED, ErrorKind.METHOD_FAILED], True, 1, 2),
    ],
)
def test_exit_status_depends_on_error_kinds(
    kinds, allow_missing_data, expected_status, expected_line_count
):
    messages, errors = [], {"a": [ExperimentError(kind, "") for kind in kinds], "b": []}
    assert report_suite_errors(errors, allow_missing_data, messages.append) == expected_status
    assert len(messages) == expected_line_count
    assert all(message.endswith(" a.") for message in messages)
