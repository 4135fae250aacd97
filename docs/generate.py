"""Generate the reference and the JSON Schema from the config classes. `make docs` runs this."""

import json
from pathlib import Path

from hinexp.config.experiment import Experiment
from hinexp.config.json_schema import build_json_schema
from hinexp.config.method_config import MethodConfig
from hinexp.config.ranges import Range
from hinexp.config.reference import describe_keys, describe_metrics, get_summary
from hinexp.methods import METHODS
from hinexp.settings import data, nodes, source
from hinexp.settings.candidates import Candidates
from hinexp.settings.task import Task
from hinexp.splitter.rules import RULES
from hinexp.splitter.rules.base import SplitRule

ROOT = Path(__file__).parents[1]
SECTIONS = {
    "Top level": Experiment,
    "`dataset`": data.Dataset,
    "`dataset.synthetic`": data.Synthetic,
    "`schema`": data.SchemaSettings,
    "Any file": source.Source,
    "`schema.nodes.TYPE`": nodes.NodeType,
    "`schema.nodes.TYPE.columns`": source.NodeColumns,
    "`schema.nodes.TYPE.features`": nodes.Features,
    "`schema.nodes.TYPE.includes`": nodes.Includes,
    "`schema.relations.NAME`": data.RelationSettings,
    "`schema.relations.NAME.columns`": source.Columns,
    "`schema.relations.NAME.keep`": data.Keep,
    "`schema.relations.NAME.times`": data.Times,
    "Any column": source.Column,
    "A condition under `where`": source.Condition,
    "`schema.filters`": data.Filters,
    "`task`": Task,
    "`split`": SplitRule,
    **{f"`split` with `by: {name}`": rule for name, rule in RULES.items()},
    "`candidates`": Candidates,
    "`methods.LABEL`": MethodConfig,
    "A range under `search`": Range,
}


def render_section(title, settings, level):
    keys, text = describe_keys(settings), get_summary(settings)
    if issubclass(settings, source.Source) and settings is not source.Source:
        keys = [key for key in keys if key[0] not in source.Source.get_key_names()]
        text += " It also takes the keys of [any file](#any-file)."
    if issubclass(settings, SplitRule) and settings is not SplitRule:
        keys = [key for key in keys if key[0] not in SplitRule.get_key_names()]
    lines = [f"| `{key}` | {default} | {description} |" for key, default, description in keys]
    table = "\n".join(["| Key | Default | Description |", "|---|---|---|", *lines]) if keys else ""
    return f"{'#' * level} {title}\n\n{text}\n\n{table}".strip()


def render_files():
    parts = [
        "# Reference",
        "Every key of a config. `make docs` generates this page from the config classes.",
        *(render_section(title, settings, 2) for title, settings in SECTIONS.items()),
        "## Methods",
        *(render_section(f"`{name}`", settings, 3) for name, settings in METHODS.items()),
        "## Metrics",
        "\n".join(
            [
                "| Name | Description |",
                "|---|---|",
                *(f"| `{syntax}` | {description} |" for syntax, description in describe_metrics()),
            ]
        ),
    ]
    return {
        ROOT / "docs" / "reference.md": "\n\n".join(parts) + "\n",
        ROOT / "configs" / "schema.json": json.dumps(build_json_schema()) + "\n",
    }


if __name__ == "__main__":
    for path, text in render_files().items():
        path.write_text(text, "utf-8")
