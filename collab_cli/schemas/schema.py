"""A schema as the user gave it, checked, with its grammar and its validator."""

import copy
import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any

import pydantic
import regex
from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from pydantic import BaseModel, PydanticUserError
from referencing import Registry
from referencing.exceptions import Unresolvable

from collab_cli.errors import InputError
from collab_cli.schemas.compiling import (
    any_order_rule_of,
    check_self_contained,
    check_supported,
    nearest_rule_of,
    rule_of,
    subschemas,
    with_every_key,
)
from collab_cli.schemas.shape import Shape, shape_of
from collab_cli.schemas.short_form import from_short_form
from collab_cli.schemas.values import UnfitError, loaded
from collab_cli.stored import decode, explain

GivenSchema = str | os.PathLike[str] | Mapping[str, Any] | type[BaseModel]
MAX_CHARACTERS = 50_000
MAX_DEPTH = 40
"""Of its JSON, in which an object within an object takes two levels."""
_PATTERN_SECONDS = 1
_PATTERNS = FormatChecker(formats=())
_PATTERNS.checks("regex", regex.error)(lambda given: not isinstance(given, str) or bool(regex.compile(given)))


@dataclass(frozen=True, eq=False)
class Schema:
    json: dict[str, Any]
    model: type[BaseModel] | None = None
    """The pydantic class that it was given as."""

    @cached_property
    def rule(self) -> str:
        """A Lark expression for its values, to use in a larger grammar."""
        return rule_of(self.json)

    @cached_property
    def nearest_rule(self) -> str:
        """The same for a schema that need not be enforceable. Only `validated` tells whether a value fits."""
        return nearest_rule_of(self.json)

    @cached_property
    def any_order_rule(self) -> str | None:
        return any_order_rule_of(self.json)

    @cached_property
    def may_mend(self) -> bool:
        """Whether `validated` may change a value that the grammar allows."""
        return any(node.get("uniqueItems") for _, node in subschemas(self.json))

    @property
    def grammar(self) -> str:
        return f"start: {self.rule}"

    @cached_property
    def grammar_with_every_key(self) -> str:
        """It has null where an optional key would be left out, and may begin with a space."""
        return f'start: " "? {rule_of(with_every_key(self.json))}'

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self.json)

    def parse(self, text: str) -> Any:
        return self.validated(loaded(text))

    def instance(self, text: str) -> Any:
        """The value of valid JSON, as an object of the pydantic class if there is one."""
        try:
            return self.model.model_validate_json(text) if self.model else json.loads(text)
        except pydantic.ValidationError as error:
            raise UnfitError(f"{error.title} refuses the model's output: {explain(error)}.") from None

    def allows(self, value: Any) -> bool:
        with suppress(UnfitError):
            self.instance(json.dumps(self.validated(value)))
            return True
        return False

    def validated(self, value: Any) -> Any:
        """A copy without the keys that are null and may not be, and without repeats where a list has none."""
        value = copy.deepcopy(value)
        for fault in [cause for error in self._faults(value) for cause in _with_causes(error)]:
            if fault.validator == "uniqueItems":
                items = fault.instance
                items[:] = [item for place, item in enumerate(items) if item not in items[:place]]
            elif fault.instance is None and (path := list(fault.absolute_path)) and isinstance(path[-1], str):
                with suppress(LookupError):
                    del reduce(getitem, path[:-1], value)[path[-1]]
        if found := best_match(self._faults(value)):
            raise UnfitError(
                f"The model's output breaks the schema at {found.json_path}: {found.message:.200}."
            )
        return value

    def _faults(self, value: Any) -> list[ValidationError]:
        try:
            return list(self._validator.iter_errors(value))
        except (Unresolvable, RecursionError, TimeoutError, re.error, regex.error) as error:
            raise UnfitError(f"The model's output cannot be checked by the schema: {error!s:.200}.") from None

    @cached_property
    def _validator(self) -> Validator:
        dialect = extend(_dialect(self.json), {"pattern": _pattern})  # type: ignore[no-untyped-call]
        # With a registry of its own, jsonschema fetches no address that a schema names.
        validator: Validator = dialect(self.json, registry=Registry())
        return validator


def _pattern(validator: Validator, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    r"""Python's own `re` lacks classes such as \p{L}, and a search by it can take for ever."""
    if isinstance(value, str) and not regex.search(pattern, value, timeout=_PATTERN_SECONDS):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def read_schema(given: GivenSchema, enforceable: bool = True, as_fields: bool = False) -> Schema:
    """A text is a JSON Schema or the short form, and is never taken for a file's name.

    Unless it must be `enforceable`, it may ask for what no grammar can express. With `as_fields`, it must
    have fields to list for a model, and not too many.
    """
    model = given if isinstance(given, type) and issubclass(given, BaseModel) else None
    try:
        source = _as_json(given)
        text = json.dumps(source, ensure_ascii=False, allow_nan=False).encode().decode()
    except (TypeError, ValueError, RecursionError, PydanticUserError) as error:
        raise InputError(f"--schema is not valid JSON: {error!s:.200}.") from None
    _check_size(len(text))
    schema = json.loads(text)
    if not isinstance(schema, dict):
        raise InputError('--schema must be a JSON Schema object, or fields as in "company, total float".')
    if _depth(schema) > MAX_DEPTH:
        raise InputError(f"--schema is nested deeper than the limit of {MAX_DEPTH} levels.")
    try:
        _dialect(schema).check_schema(schema, format_checker=_PATTERNS)  # type: ignore[call-arg]
    except SchemaError as error:
        place = "/".join(["#", *map(str, error.absolute_path)])
        cause = error.context[0] if error.context else error
        raise InputError(f"--schema is wrong at {place:.200}: {cause.message:.200}.") from None
    check_self_contained(schema)
    if enforceable:
        check_supported(schema)
    found = Schema(schema, model)
    if as_fields and found.shape == Shape():
        raise InputError('--schema says nothing of the answer; a JSON Schema has "type" and "properties".')
    return found


def _as_json(given: GivenSchema) -> Any:
    if isinstance(given, type) and issubclass(given, BaseModel):
        return given.model_json_schema()
    if isinstance(given, os.PathLike):
        given = _read(Path(given).expanduser())
    if not isinstance(given, str):
        return dict(given) if isinstance(given, Mapping) else given
    _check_size(len(given))
    return json.loads(given) if given.lstrip().startswith(("{", "[")) else from_short_form(given)


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(4 * MAX_CHARACTERS + 1)
        _check_size(math.ceil(len(data) / 4))
        return decode(data)
    except OSError as error:
        raise InputError(f"--schema: cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"--schema: {path} is not UTF-8 text; save it as UTF-8.") from None


def _check_size(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise InputError(f"--schema is over the limit of {MAX_CHARACTERS:,} characters.")


def _dialect(schema: dict[str, Any]) -> type[Validator]:
    named = {"$schema": name} if isinstance(name := schema.get("$schema"), str) else {}
    dialect: type[Validator] = validator_for(named, default=Draft202012Validator)
    return dialect


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [one for one in level if isinstance(one, dict | list)]:
        depth += 1
        level = [part for one in level for part in (one.values() if isinstance(one, dict) else one)]
    return depth


def _with_causes(error: Any) -> list[Any]:
    return [error, *(cause for inner in error.context for cause in _with_causes(inner))]
