"""The commands that help to write a config."""

import shutil
from pathlib import Path

import click

from hinexp.cli import options
from hinexp.cli.options import print_message
from hinexp.support.errors import UserError
from hinexp.support.escape import wrap_text


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--encoding",
    "encodings",
    multiple=True,
    metavar="[FILE=]NAME",
    help="The encoding of one file, or of all. Repeatable. [utf-8]",
)
@click.option("--separator", help="The column separator. [detected]")
@click.option("--format", default="table", help="The file format, as in a config. [detected]")
@click.option("--quoted", type=bool, help="Whether quotes enclose cells. [detected]")
@click.option("--dense", help="Whether the cells are a table or a matrix. [detected]")
@click.option("--labels", help="Which axes of a text matrix have ids: none, rows, columns, both.")
@click.option("--skip-columns", type=int, help="Leading columns of a text matrix to skip.")
@click.option("--skip-rows", default=0, help="Lines to skip at the top of the files.")
def init(files: tuple[Path, ...], encodings: tuple[str, ...], **reader_options: object) -> None:
    """Infer a config from FILES, which may be directories or archives, and print it."""
    from hinexp.loader.config_inference import infer_config

    encoding_by_file = {}
    for argument in encodings:
        file_name, _, encoding = argument.rpartition("=")
        if file_name:
            encoding_by_file[file_name] = encoding
        else:
            reader_options["encoding"] = encoding
    config, questions = infer_config(files, reader_options, encoding_by_file)
    click.echo(config, nl=False)
    for question in questions:
        print_message(wrap_text(f"Question: {question}"))


@click.command("example")
@click.argument("directory", type=options.DIRECTORY)
def copy_example(directory: Path) -> None:
    """Copy the tutorial's synthetic tables into DIRECTORY, which must be new or empty."""
    from hinexp.config.bundled import get_bundled_directory

    if directory.exists() and any(directory.iterdir()):
        raise UserError(f"{directory} is not empty. Pass a new directory.")
    shutil.copytree(get_bundled_directory("data") / "example", directory, dirs_exist_ok=True)
    print_message(f"Copied the example to {directory}")
