"""The manual's examples run, and its generated parts are current."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from urllib.parse import unquote

import numpy as np
import pytest

import hinexp
from hinexp.methods.blend.signals import SIGNAL_FAMILIES
from hinexp.settings.yaml_text import parse_yaml
from tests.pinned import fit_pinned_model
from tests.support import BOOKS, ROOT, write_config


def read_examples(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    blocks = re.findall(rf"```{language}\n(.*?)```", text, re.S)
    assert blocks
    return "\n".join(blocks)


def run_shell_script(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-e", "-c", script]
    process = subprocess.run(
        command, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process


def read_guide_scripts():
    """Return the guide's commands before its PyTorch section, and those of that section."""
    script = read_examples("guide.md", "sh")
    torch_start = script.index("cat > softmax.py")
    return script[:torch_start], script[torch_start:]


def test_guide_torch_example_runs():
    pytest.importorskip("torch")
    paper_script, torch_script = read_guide_scripts()
    run_shell_script(paper_script.partition("cat > spread.py")[0] + torch_script)
    results = hinexp.Results.load("paper/results/softmax")
    learned = results.manifest["rows"]["Softmax"]["runs"][0]["learned"]
    assert len(learned["validation_curve"]["values"]) == learned["best_step"] + 10
    assert Path("paper/results/softmax/figures/validation_curve.pdf").is_file()


def test_guide_commands_run():
    script = read_guide_scripts()[0].replace("trials: 8", "trials: 2")
    # The paper's figure comes from `plot`, and the tutorial's test covers the report.
    run_shell_script(re.sub(r"(?m)^hinexp run \S+$", r"\g<0> --no-report", script))
    (fit,) = hinexp.Results.load("paper/results/main").manifest["rows"]["Spread"]["runs"]
    assert len(fit["validation"]) == 2 and fit["learned"]["best_step"] >= 1
    for name, part in {"main": "Improvement", "ablation": "without genre", "curve": "50"}.items():
        assert part in Path(f"paper/{name}.tex").read_text("utf-8")
    if shutil.which("pdflatex"):
        assert (
            "Overfull" not in run_shell_script("cd paper; pdflatex -halt-on-error paper.tex").stdout
        )


def test_tutorial_commands_run():
    process = run_shell_script(read_examples("tutorial.md", "sh"))
    assert all(
        part in process.stdout
        for part in ("Same series", r"\toprule", "better than Mine", "amber-fox →")
    )


def test_python_examples_run(books, capsys):
    Path("example.py").write_text(read_examples("python.md", "python"))
    runpy.run_path("example.py", run_name="__main__")
    assert "SVD" in capsys.readouterr().out


def test_config_example_runs(books):
    Path("example.yaml").write_text(read_examples("config.md", "yaml"))
    assert len(hinexp.run("example.yaml").table) == 6


def test_tuning_example_runs(books):
    config = BOOKS | parse_yaml(read_examples("tuning.md", "yaml"))
    assert len(hinexp.run(config, changes=["trials=1"]).table) == 6


RECIPE = re.compile(r"```python\n# (\S+)\n(.*?)```\s+Add `(.*?)` to the table in `(.*?)`", re.S)
RECIPE_CHECKS = """
import doctest
from hinexp.methods import overlap
from hinexp.methods.blend.signals import SIGNAL_FAMILIES
assert doctest.testmod(overlap) == (0, 2)
assert SIGNAL_FAMILIES["jaccard"]().serialize() == ["jaccard", ""]
"""


def read_recipes():
    """Return each recipe's file path, source code, table entry and table path."""
    return RECIPE.findall((ROOT / "docs" / "architecture.md").read_text("utf-8"))


def test_recipes_work_in_package_copy(books):
    shutil.copytree(ROOT / "hinexp", "hinexp", ignore=shutil.ignore_patterns("__pycache__"))
    recipes = read_recipes()
    assert len(recipes) == 4
    for file_path, code, entry, table_path in recipes:
        Path(file_path).write_text(code, "utf-8")
        table = Path(table_path).read_text("utf-8")
        Path(table_path).write_text(table.replace("    },\n", f"{entry}}},\n"), "utf-8")
    config = write_config(methods={"O": "overlap"}, metrics=["f1@10"], split={"by": "rarest"})
    for arguments in (["-c", RECIPE_CHECKS], ["-m", "hinexp", "run", config, "--no-report"]):
        process = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        assert process.returncode == 0, process.stdout + process.stderr
    assert "F1@10" in process.stdout


def test_signal_recipe_is_fitted_saved_and_loaded(monkeypatch):
    """Run in the test's process, since a copy would compile HeteBlend's kernels again."""
    (code,) = [code for path, code, *_ in read_recipes() if path.endswith("signals/jaccard.py")]
    module = ModuleType("jaccard")
    exec(code, vars(module))
    monkeypatch.setitem(sys.modules, "jaccard", module)
    monkeypatch.setitem(SIGNAL_FAMILIES._import_paths, "jaccard", "jaccard:JaccardSignal")
    model = fit_pinned_model("heteblend")
    assert ["jaccard", ""] in model.state["signals"] and model.state["importance"]["jaccard"] != 0
    model.save("model")
    expected = model.recommend(0, explain=True)
    assert hinexp.load_model("model").recommend(0, explain=True).equals(expected)


def test_generated_files_are_current():
    generated = runpy.run_path(str(ROOT / "docs" / "generate.py"))["render_files"]()
    reference, schema = ROOT / "docs" / "reference.md", ROOT / "configs" / "schema.json"
    assert reference.read_text("utf-8") == generated[reference], "run `make docs`"
    # Versions of pydantic spell the types differently, but agree on every key and its meaning.
    assert list_described_keys(schema.read_text("utf-8")) == list_described_keys(generated[schema])


def list_described_keys(schema):
    described_keys = []

    def collect_keys(part):
        for key, definition in part.get("properties", {}).items():
            described_keys.append(
                (key, str(definition.get("description")), str(definition.get("default")))
            )
        return part

    json.loads(schema, object_hook=collect_keys)
    return sorted(described_keys)


def test_relative_links_resolve():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("results/README.md")]:
        for target in re.findall(r"\]\((?!https://)([^#)]+)", page.read_text("utf-8")):
            assert (page.parent / unquote(target)).exists(), (page, target)


def test_sequence_example_predicts_the_successor_of_the_validation_event():
    # Each query walks a cycle of 10 targets, so training holds every transition.
    lines = (
        " ".join(map(str, [user, *((user + step) % 10 for step in range(6))])) for user in range(30)
    )
    Path("Beauty.txt").write_text("\n".join(lines))
    namespace = {"hinexp": hinexp, "np": np}
    exec(read_examples("sequences.md", "python"), namespace)
    config = parse_yaml(read_examples("sequences.md", "yaml"))
    results = hinexp.run(config | {"methods": {"Markov": namespace["Markov"]}})
    assert results.table.loc["Markov", "ndcg@10"] == 1
