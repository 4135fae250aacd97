"""The commands `list` and `schema`, which describe the valid contents of a config."""

import json

import click

from hinexp.support.escape import TERMINAL_WIDTH, wrap_text

_NAME_WIDTH = 31


def _print_entry(name: str, description: str) -> None:
    lines = wrap_text(description, TERMINAL_WIDTH - _NAME_WIDTH).replace(
        "\n", "\n" + " " * _NAME_WIDTH
    )
    click.echo(f"  {name} ".ljust(_NAME_WIDTH) + lines)


@click.command("list")
def list_all() -> None:
    """List the bundled configs, the methods, the split rules and the metrics."""
    from hinexp.config.bundled import list_bundled_configs
    from hinexp.config.merging import read_config_tree
    from hinexp.config.reference import describe_keys, describe_metrics, get_summary
    from hinexp.methods import METHODS
    from hinexp.splitter.rules import RULES

    click.echo("Bundled configs")
    for name, path in list_bundled_configs().items():
        tree = read_config_tree(path)
        caveat = " (synthetic data)" if "synthetic" in tree["dataset"] else ""
        _print_entry(name, tree["description"] + caveat)
    click.echo("\nMethods")
    for name, method in METHODS.items():
        _print_entry(name, get_summary(method))
        for key in describe_keys(method):
            key_label = f"{key.name}: {key.default}" if key.default else key.name
            _print_entry(f"    {key_label}", key.description)
    click.echo("\nSplit rules")
    for name, rule in RULES.items():
        _print_entry(name, get_summary(rule))
    click.echo("\nMetrics")
    for name, description in describe_metrics():
        _print_entry(name, description)


@click.command("schema")
def print_schema() -> None:
    """Print the JSON Schema of a config, for editors."""
    from hinexp.config.json_schema import build_json_schema

    click.echo(json.dumps(build_json_schema(), indent=1))
