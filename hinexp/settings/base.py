"""The base class of config sections, and the formatting of their validation errors."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo

from hinexp.support.errors import UserError, build_unknown_name_error


def _parse_field_docstrings(settings_class: type) -> dict[str, str]:
    """Return the docstring, possibly empty, of each field that `settings_class` itself declares."""
    try:
        source = inspect.getsource(settings_class)
    except (OSError, TypeError):  # defined in a REPL or a notebook
        return {}
    (definition,) = ast.parse(textwrap.dedent(source)).body
    assert isinstance(definition, ast.ClassDef)
    docstrings = {}
    for statement, next_statement in pairwise([*definition.body, None]):
        if isinstance(statement, ast.AnnAssign):
            text = (
                ast.literal_eval(next_statement.value)
                if isinstance(next_statement, ast.Expr)
                else ""
            )
            docstrings[ast.unparse(statement.target)] = inspect.cleandoc(text)
    return docstrings


class Settings(BaseModel):
    """An immutable, typed config section. Field docstrings are its reference documentation."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @classmethod
    def get_key_names(cls) -> list[str]:
        """Return the config key of each field: its alias, or else its name."""
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def get_key_descriptions(cls) -> dict[str, str]:
        """Return each key's docstring.

        Pydantic's `use_attribute_docstrings` would parse the source of every class as it is
        defined, which adds 0.1 s to every command.
        """
        docstrings: dict[str, str] = {}
        for base in reversed(cls.__mro__):
            if issubclass(base, Settings):
                docstrings |= _parse_field_docstrings(base)
        names = zip(cls.get_key_names(), cls.model_fields, strict=True)
        return {key: docstrings[name] for key, name in names if docstrings.get(name)}

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> Any:
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for key, description in cls.get_key_descriptions().items():
            if key in properties:
                properties[key]["description"] = description
        return schema

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, raw_value: Any) -> Any:
        if isinstance(raw_value, dict) and cls.model_config["extra"] == "forbid":
            for key in raw_value:
                if key not in cls.get_key_names():
                    raise cls._build_misplaced_key_error(key) or build_unknown_name_error(
                        "key", key, cls.get_key_names()
                    )
        return raw_value

    @classmethod
    def _build_misplaced_key_error(cls, key: str) -> UserError | None:
        """Build the error for a `key` that belongs in a nested section, or return None."""
        key_paths = [
            f"{section}.{key}" for section, keys in cls.get_nested_keys().items() if key in keys
        ]
        if not key_paths:
            return None
        return UserError(f"unknown key '{key}'. Did you mean {' or '.join(key_paths)}?")

    @classmethod
    def get_nested_keys(cls) -> dict[str, list[str]]:
        """Return the keys of each nested section, by the section's key."""
        nested_keys = {}
        for name, field in zip(cls.get_key_names(), cls.model_fields.values(), strict=True):
            for field_type in (*_list_union_members(field.annotation), *get_args(field.annotation)):
                if isinstance(field_type, type) and issubclass(field_type, Settings):
                    is_mapping = get_origin(field.annotation) is dict
                    nested_keys[f"{name}.NAME" if is_mapping else name] = field_type.get_key_names()
        return nested_keys

    @classmethod
    def get_field(cls, key: str) -> FieldInfo:
        """Return the pydantic field of the config key `key`."""
        return list(cls.model_fields.values())[cls.get_key_names().index(key)]

    @classmethod
    def get_number_type(cls, key: str) -> type | None:
        """Return `float` or `int` if `key` accepts that type, and otherwise None."""
        field_types = _list_union_members(cls.get_field(key).annotation)
        return next((field_type for field_type in (float, int) if field_type in field_types), None)

    @classmethod
    def is_boolean_key(cls, key: str) -> bool:
        """Return whether `key` accepts true and false."""
        return bool in _list_union_members(cls.get_field(key).annotation)

    @classmethod
    def get_bounds(cls, key: str) -> list[float]:
        """Return the inclusive lower and upper bounds of `key`, where it declares them."""
        constraints = cls.get_field(key).metadata
        bounds = (
            getattr(constraint, name, None) for constraint in constraints for name in ("ge", "le")
        )
        return [bound for bound in bounds if bound is not None]

    def to_config(self) -> dict[str, Any]:
        """Return all keys that are not None, with their values as JSON types."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def _list_union_members(annotation: Any) -> list[Any]:
    """List the member types of `annotation`, flattening unions and `Annotated`."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return [
            field_type
            for argument in get_args(annotation)
            for field_type in _list_union_members(argument)
        ]
    return [annotation]


def accept_shorthand(key: str, input_type: Any) -> BeforeValidator:
    """Return a validator that expands a non-mapping value to `{key: value}`.

    `input_type` is the type that the JSON Schema declares for the field.
    """
    return BeforeValidator(
        lambda raw_value: raw_value if isinstance(raw_value, dict | Settings) else {key: raw_value},
        json_schema_input_type=input_type,
    )


def accept_scalar_or_list(input_type: Any) -> BeforeValidator:
    """Return a validator that wraps a scalar of `input_type` in a list."""
    return BeforeValidator(
        lambda raw_value: raw_value if isinstance(raw_value, list | tuple) else [raw_value],
        json_schema_input_type=input_type | list[input_type],
    )


Names = Annotated[list[str], accept_scalar_or_list(str)]


@contextmanager
def prefix_config_errors(*keys: str) -> Iterator[None]:
    """Prefix validation errors in the block with the dotted path `keys`, and raise `UserError`."""
    try:
        yield
    except ValidationError as error:
        raise UserError(_format_validation_error(error, keys)) from None
    except UserError as error:
        if not keys:
            raise
        raise type(error)(f"{'.'.join(keys)}: {error}") from error


def _format_validation_error(error: ValidationError, keys: tuple[str, ...]) -> str:
    messages = []
    for details in error.errors():
        path = ".".join([*keys, *(str(key) for key in details["loc"] if "[" not in str(key))])
        message = details["msg"].removeprefix("Value error, ")
        if details["type"] == "missing":
            message = "this key is required."
        elif details["type"] == "model_type":
            message = f"expected a mapping, not {details['input']!r}."
        elif details["type"] != "value_error":
            message = f"{message[0].lower()}{message[1:]}, not {details['input']!r}."
        messages.append(f"{path}: {message}" if path else message)
    return "\n".join(messages)
