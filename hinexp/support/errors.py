"""User-facing exceptions, and helpers that build their messages."""

import difflib
from collections.abc import Iterable
from importlib import import_module

EXTRAS = {"dask": "distributed", "ials": "implicit", "tune": "optuna"}
"""Each optional extra, with the library that it installs."""
_MAX_LISTED_NAMES = 40


class UserError(ValueError):
    """An invalid config, file or command. The command line prints it and exits with status 2."""


class MissingDataError(UserError):
    """A data file is absent and could not be downloaded."""


class MissingExtraError(UserError):
    """An optional dependency is not installed, or cannot be loaded."""


class DataWarning(UserWarning):
    """The data or the protocol may not be what was intended. The command line prints a note."""


def build_unknown_name_error(kind: str, name: object, valid_names: Iterable[str]) -> UserError:
    """Build the error for a `name` of some `kind`, suggesting the closest of `valid_names`."""
    names = {option.casefold(): option for option in valid_names}
    nearest = difflib.get_close_matches(str(name).casefold(), names, n=1)
    # The name may also be an acronym, as `hr` is of `hit_rate`.
    nearest = nearest or [key for key in names if _get_initials(key) == str(name).casefold()]
    advice = f"Did you mean '{names[nearest[0]]}'? " if nearest else ""
    name_list = ", ".join(list(names.values())[:_MAX_LISTED_NAMES])
    if len(names) > _MAX_LISTED_NAMES:
        name_list += ", ..."
    return UserError(f"unknown {kind} '{name}'. {advice}Valid: {name_list}.")


def _get_initials(name: str) -> str:
    return "".join(word[:1] for word in name.split("_"))


def require_extra(extra: str) -> None:
    """Raise `MissingExtraError` with install instructions unless `extra` can be imported."""
    library = EXTRAS[extra]
    try:
        import_module(library)
    except Exception as error:  # a missing system library can cause any exception
        if isinstance(error, ModuleNotFoundError) and error.name == library:
            advice = (
                f'Install it with `pip install ".[{extra}]"` in a clone of hinexp, '
                f"or with `pip install {library}`."
            )
        else:
            cause = str(error).partition("\n")[0]
            advice = f"{library} is installed, but cannot be loaded: {cause}"
        raise MissingExtraError(f"this needs the '{extra}' extra. {advice}") from None
