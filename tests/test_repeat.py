"""Tests of a run's snapshot and of `hinexp repeat`."""

import shutil
import subprocess
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest

import hinexp
from hinexp.config.bundled import list_bundled_configs
from hinexp.config.loading import load_config
from hinexp.experiment.snapshot.config_tree import ConfigSerializer, format_yaml
from hinexp.methods.mmr import Mmr
from hinexp.methods.popularity import Popularity
from hinexp.settings.yaml_text import parse_yaml
from tests.support import BOOKS, HINEXP, ROOT, get_cli_error, run_cli, write_config

pytestmark = pytest.mark.usefixtures("without_figures")

POPULARITY = {"Popularity": "popularity"}
SOURCES = {
    "scaled.py": """\
import numpy as np
import hinexp
from toolbox.signs import SIGN

class Scaled(hinexp.Method):
    weights: str

    def scorer(self, state, training):
        scores = SIGN * training.links.sum(axis=0) * float(np.loadtxt(self.weights))
        return lambda queries: np.tile(scores, (len(queries), 1))
""",
    "counts.py": """\
import hinexp

class Links(hinexp.Metric):
    def per_query(self, rankings, data):
        return rankings.links
""",
    "toolbox/__init__.py": "",
    "toolbox/signs.py": "import tabulate\nfrom . import constants\nSIGN = constants.ONE\n",
    "toolbox/constants.py": "ONE = 1\n",
}


def read_files(directory):
    paths = (path for path in Path(directory).rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def write_files(directory, contents):
    for name, text in contents.items():
        Path(directory, name).parent.mkdir(parents=True, exist_ok=True)
        Path(directory, name).write_text(text)


def run_process(*arguments):
    """Run hinexp in a new process, which has imported no plug-in, and return its messages."""
    command = [*HINEXP, *map(str, arguments), "--no-report"]
    completed = subprocess.run(command, capture_output=True, text=True)
    assert completed.returncode == 0, completed.stderr
    return completed.stderr


def run_books(*options, **keys):
    """Run the example data, and return the run's directory."""
    config = write_config(**{"methods": POPULARITY} | keys)
    messages = run_cli("run", config, "--no-report", *options).stderr
    return Path(messages.split("Written to ")[1].strip())


def test_moved_run_with_plugins_and_input_files_repeats_identically(tmp_path, monkeypatch):
    author, external = tmp_path / "author", tmp_path / "external"
    shutil.copytree(ROOT / "data" / "example", author / "tables")
    write_files(author, SOURCES | {"toolbox/unused.py": "", "notes.py": "", "weights.txt": "2"})
    monkeypatch.chdir(author)
    base = write_config("base", dataset={"dir": "tables"}, seeds=[0, 1], candidates=20)
    run_cli("export", base, "--out", external)
    splits = external / "base/splits/{seed}"
    for seed in (0, 1):
        pairs = pd.read_csv(external / f"base/splits/{seed}/candidates.csv")[["query", "target"]]
        pairs.assign(score=range(len(pairs))).to_csv(f"scores{seed}.csv", index=False)
    config = {
        "extends": "base.yaml",
        "split": {"by": "files", "train": f"{splits}/train.csv", "test": f"{splits}/test.csv"},
        "candidates": {"listed": f"{splits}/candidates.csv"},
        "metrics": ["ndcg@10", "counts:Links@10"],
        "compare_to": "Popularity",
        "methods": {
            "Scaled": {"method": "scaled:Scaled", "weights": str(author / "weights.txt")},
            "Scores": {"method": "scores", "file": "scores{seed}.csv"},
        },
    }
    options = "--only", "Scaled,Scores,PageRank", "--set", "methods.PageRank.alpha=0.3"
    run_process("run", write_config("paper", base=config), *options)

    coauthor = tmp_path / "coauthor"
    shutil.move(next(Path("results").glob("paper+*")), coauthor / "run")
    shutil.move("tables", coauthor / "inputs/books")
    shutil.move(external / "base/splits", coauthor / "inputs/partitions")
    for name in ("scores0.csv", "scores1.csv", "weights.txt"):
        shutil.move(name, coauthor / "inputs")
    monkeypatch.chdir(coauthor)
    shutil.rmtree(author)
    write_files(".", {"scaled.py": "raise ImportError('an unrelated module')"})

    snapshot, original_files = read_files("run/repeat"), read_files("run")
    assert set(snapshot) == {*SOURCES, "config.yaml", "record.json", "requirements.txt"}
    assert not any(tmp_path.name.encode() in content for content in snapshot.values())
    assert f"tabulate=={metadata.version('tabulate')}\n".encode() in snapshot["requirements.txt"]
    messages = run_process("repeat", "run", "--data", "inputs", "--out", ".")
    assert "All 12 metric values are identical" in messages and "Warning" not in messages
    assert read_files("run") == original_files
    assert Path("run+repeat/metrics.csv").read_bytes() == original_files["metrics.csv"]


@pytest.mark.parametrize(
    "options",
    [["--placebo"], ["--only", "R (beta=0.5)"], ["--set", "learning_curve=[0.5]", "--only", "R"]],
)
def test_repeat_applies_the_original_options(books, options):
    methods = POPULARITY | {"R": {"method": "rp3beta", "sweep": {"beta": [0, 0.5]}}}
    directory = run_books(*options, methods=methods)
    messages = run_cli("repeat", directory, "--no-report").stderr
    assert "are identical" in messages and "Reused 0 of" in messages
    (repeated,) = Path("results").glob("*+repeat*")
    assert (repeated / "metrics.csv").read_bytes() == (directory / "metrics.csv").read_bytes()


def test_changed_data_is_rejected_unless_allowed(books):
    directory = run_books()
    pd.read_csv("ratings.csv").iloc[200:].to_csv("ratings.csv", index=False)
    message = get_cli_error("repeat", directory)
    assert "ratings.csv: SHA-256" in message and "friends.csv" not in message
    result = run_cli("repeat", directory, "--allow-changed-data", "--no-report", status=3)
    assert "4 of 4 metric values differ" in result.stderr
    assert "--allow-changed-data" in result.stdout
    Path("ratings.csv").unlink()
    assert "with --data" in get_cli_error("repeat", directory)


def test_named_data_set_and_file_outside_it_are_found_and_verified(books):
    Path("data/library").mkdir(parents=True)
    for name in ("ratings.csv", "books.csv"):
        shutil.move(name, "data/library")
    change = f"schema.relations.friend.file={Path('friends.csv').absolute()}"
    directory = run_books("--set", change, dataset={"name": "library"})
    assert str(Path.cwd()) not in (directory / "repeat/config.yaml").read_text()
    shutil.move("data", "moved")
    shutil.move("friends.csv", "moved")
    run_cli("repeat", directory, "--data", "moved", "--no-report")
    with Path("moved/library/books.csv").open("a") as file:
        file.write("\n")
    assert "books.csv: SHA-256" in get_cli_error("repeat", directory, "--data", "moved")


def test_swept_score_files_are_compared_despite_new_labels(books):
    run_cli("export", write_config())
    pairs = pd.read_csv("results/books/splits/0/test.csv")
    pairs.assign(score=1).to_csv("all.csv", index=False)
    pairs.drop_duplicates("query").assign(score=1).to_csv("first.csv", index=False)
    methods = {"S": {"method": "scores", "sweep": {"file": ["all.csv", "first.csv"]}}}
    directory = run_books(methods=methods)
    Path("scores").mkdir()
    for name in ("all.csv", "first.csv"):
        shutil.move(name, "scores")
    assert "All 8 metric values are identical" in run_cli("repeat", directory, "--no-report").stderr


def test_stored_config_runs_with_data_beside_it(books):
    methods = {"M": Mmr(base=Popularity()), "N": {"method": Mmr, "base": Popularity(floor=True)}}
    original = hinexp.run(BOOKS | {"methods": methods}, out="results")
    shutil.copytree(ROOT / "data" / "example", original.folder / "repeat/data")
    assert hinexp.run(original.folder / "repeat/config.yaml").table.equals(original.table)


def test_in_memory_network_and_local_class_are_reported_as_blockers():
    class Local(Popularity):
        pass

    links = pd.DataFrame([(user, (user + step) % 9) for user in range(20) for step in range(5)])
    links.columns = ["user", "item"]
    network = hinexp.build_network({"rated": {"from": "user", "to": "item", "data": links}})
    results = hinexp.run({"task": "rated", "methods": {"L": Local}}, network, out="results")
    message = get_cli_error("repeat", results.folder)
    assert "built in memory" in message and "The class Local was defined in" in message
    assert not list(results.folder.rglob("*.py"))


def test_absolute_directory_is_redacted_and_outdated_source_is_deleted(books):
    source = "from hinexp.methods.popularity import Popularity\n"
    write_files(".", {"logs.py": source + "class Logged(Popularity):\n    directory: str\n"})
    directory = run_books(methods={"L": {"method": "logs:Logged", "directory": str(Path.cwd())}})
    assert str(Path.cwd()) not in (directory / "repeat/config.yaml").read_text()
    assert "methods.L.directory was an absolute path" in get_cli_error("repeat", directory)
    run_cli("repeat", directory, "--set", "methods.L.directory=logs", "--no-report")
    assert (directory / "repeat/logs.py").exists()
    assert run_books() == directory and not (directory / "repeat/logs.py").exists()


def test_other_library_version_is_reported(books):
    record = run_books() / "repeat/record.json"
    version = metadata.version("numpy")
    record.write_text(record.read_text().replace(f'"numpy": "{version}"', '"numpy": "0.1"'))
    messages = run_cli("repeat", "results/books", "--no-report").stderr
    assert f"numpy: {version}, recorded 0.1" in messages
    record.unlink()
    assert "run the original config again" in get_cli_error("repeat", "results/books")


@pytest.mark.parametrize("name", list_bundled_configs())
def test_bundled_config_round_trips_through_yaml(name):
    config = load_config(name)
    tree = parse_yaml(format_yaml(ConfigSerializer(config).tree))
    expected = config.experiment.to_config()
    installed = {variant.base_label for variant in config.get_installed_variants()[0]}
    expected["methods"] = {label: expected["methods"][label] for label in installed}
    assert load_config(tree).experiment.to_config() == expected


def test_format_yaml_preserves_strings_that_look_like_numbers():
    tree = {"values": ["1e3", "1.5e3", "007", "12", "no", "null", 1e-5, 1e22, 12, True]}
    assert parse_yaml(format_yaml(tree)) == tree
