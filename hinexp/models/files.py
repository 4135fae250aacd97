"""Model files: NumPy archives of arrays and JSON, without pickle."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hinexp.config.plugins import add_plugin_directories
from hinexp.graph.network import Network
from hinexp.methods.base import Method, State, parse_method
from hinexp.methods.heteblend import HeteBlend
from hinexp.methods.mmr import Mmr
from hinexp.methods.shared.task_links import BINARY_LINKS_KEY, TaskLinkMethod
from hinexp.models.storage import pack_network, unpack_network
from hinexp.models.stored_method import ImplausibleValueError, parse_stored_method
from hinexp.settings.task import Task
from hinexp.splitter.rules.random import RandomSplit
from hinexp.splitter.training import Training
from hinexp.support.errors import UserError
from hinexp.support.files import write_atomically
from hinexp.support.serialization import CorruptArchiveError, load_archive, serialize_archive
from hinexp.support.timing import log_stage
from hinexp.trainer.fitting import fit_method

if TYPE_CHECKING:
    from hinexp.models.model import Model

FORMAT = 3


def validate_model_path(path: Path) -> None:
    """Raise `UserError` if saving to `path` would overwrite a file that is not a model."""
    if not path.exists() or not path.stat().st_size:
        return
    with suppress(CorruptArchiveError):
        if "state" in load_archive(path):
            return
    raise UserError(f"{path} exists and is not a hinexp model. Choose another name.")


@log_stage("save the model")
def write_model(path: Path, model: "Model") -> None:
    """Write `model` to `path` atomically, in the current format."""
    validate_model_path(path)
    contents = {
        "format": FORMAT,
        "without": model.without,
        "state": model.state,
        "synthetic": model.synthetic,
        "network": pack_network(model.network, model.task.relation),
        "task": model.task.to_config(),
        "method": model.method.serialize_config(),
    }
    write_atomically(path, serialize_archive(contents))


def read_model_fields(path: Path, allow_plugin: bool) -> dict[str, Any]:
    """Return the fields of the `Model` in `path`. Import its plug-ins only if `allow_plugin`."""
    try:
        contents = load_archive(path)
        if contents["format"] > FORMAT:
            raise UserError(f"{path} was saved by a later version of hinexp. Upgrade to read it.")
        for plugin in _find_plugins(contents["method"]):
            if not allow_plugin:
                raise UserError(
                    f"{path} needs the plug-in {plugin}, and importing that runs its code. "
                    "If you trust it, pass --allow-plugin (allow_plugin=True in Python)."
                )
            add_plugin_directories(Path(), path.parent)
        method = parse_stored_method(contents["method"])
        task = Task.model_validate(contents["task"])
        method.check_installed()
        network = unpack_network(contents["network"])
        without, state = list(contents["without"]), dict(contents["state"])
        if contents["format"] == 1:
            method, state = _migrate_format_1(method, state, network, task, without)
        if contents["format"] <= 2:
            state = _mark_binary_links(method, state)
        return {
            "network": network,
            "task": task,
            "method": method,
            "without": without,
            "state": state,
            "synthetic": bool(contents["synthetic"]),
        }
    except UserError:
        raise
    except ImplausibleValueError as error:
        raise UserError(f"{path} is damaged: {error}. Fit the model again.") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UserError(f"{path} is not a hinexp model, or is damaged.") from None


def _migrate_format_1(
    method: Method, state: State, network: Network, task: Task, without: Sequence[str]
) -> tuple[Method, State]:
    """Refit a HeteBlend `method` on the stored `network`, since format 1 had other signals."""
    if not any(isinstance(part, HeteBlend) for part in method.list_nested_methods()):
        return method, state
    method = parse_method(_drop_rerank(method.serialize_config()))
    training = Training.from_network(network, task, RandomSplit())
    state = fit_method(method, training, state.get("seed", 0), without).state
    note = "This model was saved by hinexp 0.1.0, and HeteBlend has been fitted anew on its links."
    return method, state | {"notes": [*state.get("notes", []), note]}


def _mark_binary_links(method: Method, state: State) -> State:
    """Mark `state` as fitted on 0/1 links, if `method` ignored the task's weights in format 2."""
    if isinstance(method, Mmr):
        return state | {"base": _mark_binary_links(method.base, state["base"])}
    return state | {BINARY_LINKS_KEY: True} if isinstance(method, TaskLinkMethod) else state


def _drop_rerank(config: dict[str, Any]) -> dict[str, Any]:
    """Remove `rerank` from `config`: false was format 1's default, and is now less accurate."""
    if config.get("method") == "heteblend":
        return {key: value for key, value in config.items() if key != "rerank"}
    return {
        key: _drop_rerank(value) if isinstance(value, dict) else value
        for key, value in config.items()
    }


def _find_plugins(config: Any) -> Iterator[str]:
    if isinstance(config, dict):
        if ":" in str(config.get("method")):
            yield str(config["method"])
        for value in config.values():
            yield from _find_plugins(value)
