"""Each kind of experiment and each command, through the command line and through Python."""

from functools import partial

import yaml

import hinexp
from benchmarks.common import HINEXP, measure_time, print_table, run_process
from benchmarks.generated import QUERY_SAMPLE_SIZE, SIZES, measure_each_size

WALK = {"method": "rp3beta"}
RANGES = {"beta": {"low": 0, "high": 1}, "alpha": {"low": 0.5, "high": 1.5}}
BASE = {"methods": {"Popularity": "popularity", "Walk": WALK}, "sample_queries": QUERY_SAMPLE_SIZE}
EXPERIMENTS = {
    "Popularity and RP3beta, with the report": {},
    "the same on all queries": {"sample_queries": None},
    "with a search over a list of 4": {
        "methods": {"Walk": WALK | {"search": {"beta": [0, 0.2, 0.4, 0.6]}}}
    },
    "with a search over ranges, 12 trials": {
        "methods": {"Walk": WALK | {"search": RANGES, "trials": 12}}
    },
    "with 100 sampled negatives": {"candidates": {"negatives": 100}},
    "with a learning curve of 4 points": {"learning_curve": [0.25, 0.5, 0.75]},
    "with an ablation of `ppr`, 3 variants": {
        "methods": {"PPR": {"method": "ppr", "sweep": {"without": "each"}}}
    },
    "with breakdowns of 3 metrics": {"breakdowns": ["ndcg@10", "ild@10", "coverage@10"]},
}


def measure_cli_and_python(arguments, call):
    """Return the seconds of the command with `arguments` and of `call`, its Python equivalent."""
    command = partial(run_process, *HINEXP, *arguments)
    return f"{measure_time(command, 1)[0]:.2f} / {measure_time(call, 1)[0]:.3f}"


def measure_operations(config_path):
    """Yield the title and the times of each operation on the config at `config_path`."""
    output_directory, base_config = (
        config_path.with_name("results"),
        yaml.safe_load(config_path.read_text()) | BASE,
    )
    for index, (title, overrides) in enumerate(EXPERIMENTS.items()):
        config = config_path.with_name(f"run{index}.yaml")
        methods = {"methods": BASE["methods"] | overrides.get("methods", {})}
        config.write_text(yaml.safe_dump(base_config | overrides | methods, sort_keys=False))
        run = partial(hinexp.run, config, out=output_directory, fresh=True)
        yield (
            f"`run`: {title}",
            measure_cli_and_python(["run", config, "--out", output_directory, "--fresh"], run),
        )
    yield (
        "`run`: the last again, reusing its jobs",
        measure_cli_and_python(
            ["run", config, "--out", output_directory],
            partial(hinexp.run, config, out=output_directory),
        ),
    )
    runs = [output_directory / "run0", output_directory / "run1"]
    yield (
        "`table` of two runs",
        measure_cli_and_python(
            ["table", *runs, "--format", "latex"], partial(hinexp.table, runs, "latex")
        ),
    )
    yield (
        "`table --by degree`",
        measure_cli_and_python(
            ["table", runs[1], "--by", "degree"], partial(hinexp.table, runs[1], by="degree")
        ),
    )

    model_path = config_path.with_name("model")
    yield (
        "`fit` of `ppr`",
        measure_cli_and_python(
            ["fit", config_path, "ppr", "--out", model_path],
            lambda: hinexp.fit(config_path, "ppr").save(model_path),
        ),
    )
    model = hinexp.load_model(model_path)
    model.recommend("1", explain=True)
    yield (
        "`recommend ID`",
        measure_cli_and_python(["recommend", model_path, "0"], partial(model.recommend, "0")),
    )
    yield (
        "`recommend ID --explain`",
        measure_cli_and_python(
            ["recommend", model_path, "0", "--explain"], partial(model.recommend, "0", explain=True)
        ),
    )
    yield (
        "`recommend --all`",
        measure_cli_and_python(["recommend", model_path, "--all"], model.recommend),
    )
    for title, arguments in {"`check`": ["check", config_path], "`--help`": ["--help"]}.items():
        yield title, f"{measure_time(partial(run_process, *HINEXP, *arguments), 1)[0]:.2f}"


def main():
    sizes = (f"{node_count:,} nodes, {row_count:,} rows" for node_count, row_count in SIZES)
    print_table(
        measure_each_size(measure_operations),
        ["Seconds, synthetic data: command line / Python", *sizes],
    )
    print(
        f"\nA run ranks a sample of {QUERY_SAMPLE_SIZE:,} queries. A command's time includes "
        "starting Python and loading the model."
    )
