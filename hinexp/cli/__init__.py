"""The command-line interface. Numeric libraries are imported only when a command needs them."""

import atexit
import gc
import os
import signal
import sys
import threading
from typing import Any, NoReturn

import click

from hinexp import __version__
from hinexp.cli import authoring, experiments, leaderboard, listing, reproduce, serving, tables
from hinexp.cli.options import print_message
from hinexp.support.errors import UserError


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which stops a run as Ctrl-C does."""


def _raise_terminated(*_: object) -> NoReturn:
    raise _Terminated


def _describe_interruption(command: click.Command | None) -> str:
    option_names = {option.name for option in command.params} if command else set()
    if "resume" in option_names:
        return "Stopped. Finished jobs are kept: run the command again with --resume to continue."
    if "fresh" in option_names:
        return "Stopped. Finished jobs of built-in methods are kept: run the command again."
    return "Stopped."


def _apply_verbose(context: click.Context, _: click.Parameter, is_verbose: bool) -> None:
    if is_verbose and not context.meta.get("hinexp.verbose"):
        from hinexp.cli.verbosity import enable_logging

        # The option may be given both before and after the command.
        context.meta["hinexp.verbose"] = True
        enable_logging(context.find_root())


_verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_apply_verbose,
    help="Log each stage with its time.",
)


class _CommandGroup(click.Group):
    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        super().add_command(_verbose_option(cmd), name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        if threading.current_thread() is threading.main_thread():
            previous_handler = signal.signal(signal.SIGTERM, _raise_terminated)
            ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, previous_handler))
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt as interrupt:
            print_message(_describe_interruption(self.commands.get(ctx.invoked_subcommand or "")))
            sys.stdout.flush()
            # Immediately, since Python would otherwise wait for a scorer that hangs in a thread.
            os._exit(143 if isinstance(interrupt, _Terminated) else 130)
        except BrokenPipeError:
            raise
        except UserError as error:
            status, message = 2, str(error)
        except OSError as error:
            status, message = 2, str(error.strerror or error)
            if error.filename:
                message += f": {error.filename}"
        except MemoryError as error:
            status, message = 1, f"out of memory. {error}"
        print_message(f"Error: {message}")
        raise SystemExit(status)


@click.group(
    cls=_CommandGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
@_verbose_option
def main() -> None:
    """Run recommendation experiments on heterogeneous information networks."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # Imports allocate about 300,000 live objects, and one collection over them takes 0.1 s.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)  # skips the garbage collection at exit
    # Idle BLAS threads would otherwise spin on the cores that the walks need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


main.add_command(experiments.run)
main.add_command(experiments.repeat)
main.add_command(experiments.check)
main.add_command(reproduce.reproduce)
main.add_command(leaderboard.leaderboard)
main.add_command(tables.print_table)
main.add_command(experiments.export)
main.add_command(serving.fit)
main.add_command(serving.recommend)
main.add_command(authoring.init)
main.add_command(authoring.copy_example)
main.add_command(listing.list_all)
main.add_command(listing.print_schema)
