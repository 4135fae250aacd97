"""Files that hinexp did not write are preserved, and corrupt files are rejected or rewritten."""

import threading
from pathlib import Path

import numpy as np
import pytest

import hinexp
from hinexp.support import output_directory
from hinexp.support.serialization import CorruptArchiveError, load_archive, serialize_archive
from tests.support import BOOKS, get_cli_error, read_metrics, run_cli, write_config

pytestmark = pytest.mark.usefixtures("books", "without_figures")
NO_REPORT = "--no-report"
ONE_METHOD = {"P": "popularity"}


def read_files(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def test_configs_with_same_name_get_separate_directories():
    Path("other").mkdir()
    first = write_config(methods=ONE_METHOD)
    second = write_config("other/books", methods={"R": "random"}, dataset={"dir": ".."})
    for config in (first, second, second, first):
        run_cli("run", config, NO_REPORT)
    assert [set(read_metrics(path)["method"]) for path in sorted(Path("results").glob("b*"))] == [
        {"P"},
        {"R"},
    ]


def test_edited_config_reuses_directory_and_different_mapping_does_not():
    for methods in (ONE_METHOD, {"R": "random"}):
        run_cli("run", write_config(methods=methods), NO_REPORT)
    assert [set(read_metrics(path)["method"]) for path in Path("results").glob("b*")] == [{"R"}]
    config = BOOKS | {"methods": ONE_METHOD}
    directories = [hinexp.run(config | {"seeds": seed}, out="out").folder for seed in (0, 1, 0)]
    assert directories[0] == directories[2] != directories[1]


@pytest.mark.parametrize("name", ["metrics.csv", "manifest.json", "splits/0/test.csv"])
def test_conflicting_user_file_is_preserved(name):
    user_file = Path("results/books", name)
    user_file.parent.mkdir(parents=True)
    user_file.write_text("user data")
    command = ("export",) if "splits" in name else ("run", NO_REPORT)
    assert "is left unchanged" in run_cli(*command, write_config(methods=ONE_METHOD)).stderr
    assert read_files("results/books") == {user_file: b"user data"}


def test_rerun_preserves_user_files_and_backs_up_edits():
    run_cli("run", write_config(methods=ONE_METHOD), NO_REPORT)
    for name in ("report.html", "table.tex", ".notes.part", ".lock"):
        Path("results/books", name).write_text("user data")
    assert "table.edited-1.tex" in run_cli("run", "books.yaml", NO_REPORT).stderr
    preserved_names = {
        path.name for path, text in read_files("results/books").items() if text == b"user data"
    }
    assert preserved_names == {"report.html", "table.edited-1.tex", ".notes.part", ".lock"}


def test_directory_without_output_manifest_is_backed_up():
    run_cli("run", write_config(methods=ONE_METHOD), NO_REPORT)
    Path("results/books", output_directory.OUTPUT_MANIFEST_NAME).unlink()
    Path("results/books/report.html").write_text("user data")
    before = {path.name: text for path, text in read_files("results/books").items()}
    stderr = run_cli("run", write_config(methods=ONE_METHOD | {"R": "random"}), NO_REPORT).stderr
    assert set(read_metrics("results/books")["method"]) == {"P", "R"}
    assert "books+earlier-1" in stderr
    assert {
        path.name: text for path, text in read_files("results/books+earlier-1").items()
    } == before


def test_one_config_on_two_networks_gets_two_directories():
    Path("any.yaml").write_text("task: rated\nmethods: {P: popularity}")
    directories = set()
    for seed in (0, 1):
        links = np.random.default_rng(seed).integers(2, size=(9, 12))
        network = hinexp.build_network({"rated": {"from": "user", "to": "item", "data": links}})
        directories.add(hinexp.run("any.yaml", network, out="out").folder)
    assert len(directories) == 2


def test_concurrent_writes_to_one_directory_do_not_interleave(monkeypatch):
    """The first writer stalls between its two files, while the second one starts."""
    stalled, replace = threading.Event(), Path.replace

    def write_files(text):
        output_directory.write_files_atomically(Path("shared"), {"a": text, "b": text})

    second = threading.Thread(target=write_files, args=["second"])

    def replace_and_stall(path, target):
        replace(path, target)
        if target.name == "a" and not stalled.is_set():
            stalled.set()
            second.start()
            second.join(0.5)

    monkeypatch.setattr(Path, "replace", replace_and_stall)
    write_files("first")
    second.join()
    assert Path("shared/a").read_text() == Path("shared/b").read_text() == "second"


@pytest.mark.parametrize(
    ("name", "corruption"),
    [
        ("metrics.csv", lambda text: text[:-7]),
        ("metrics.csv", lambda text: text[: text.rindex("P,")]),
        ("metrics.csv", lambda text: text.replace("mean", "average")),
        ("by_seed.csv", lambda text: ""),
        ("manifest.json", lambda text: text.replace('"splits"', '"other"')),
        ("manifest.json", lambda text: text.replace('"format": 2', '"format": "2"')),
    ],
)
def test_corrupt_results_file_is_rejected_and_rewritten_by_rerun(name, corruption):
    run_cli("run", write_config(methods=ONE_METHOD), NO_REPORT)
    expected, path = run_cli("table", "results/books").stdout, Path("results/books", name)
    path.write_text(corruption(path.read_text()))
    assert name in get_cli_error("table", "results/books")
    run_cli("run", "books.yaml", NO_REPORT)
    assert run_cli("table", "results/books").stdout == expected


def test_archive_with_changed_byte_loads_intact_or_is_rejected():
    values = {"numbers": np.arange(3), "label": {"$array": 1}}
    content = serialize_archive(values)
    for position in range(len(content)):
        corrupted = bytearray(content)
        corrupted[position] ^= 0x41
        Path("file").write_bytes(corrupted)
        try:
            loaded = load_archive(Path("file"))
        except CorruptArchiveError:
            continue
        assert (loaded["numbers"].tolist(), loaded["label"]) == ([0, 1, 2], {"$array": 1})


def test_inconsistent_model_file_is_rejected():
    hinexp.fit(BOOKS | {"methods": {"N": "nmf"}}, "N").save("model")
    stored = load_archive(Path("model"))
    for corruption in ({"state": {}}, {"network": []}, {"format": "1"}):
        Path("model").write_bytes(serialize_archive(stored | corruption))
        assert "damaged" in get_cli_error("recommend", "model", "red-owl")
