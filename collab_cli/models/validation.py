"""Reading a TOML or JSON file into a pydantic model, with errors that name the file and the key."""

import json
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from collab_cli.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def parse(path: Path) -> dict[str, Any]:
    loads = tomllib.loads if path.suffix == ".toml" else json.loads
    try:
        data = loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid {path.suffix[1:].upper()}: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path} does not hold a JSON object")
    return data


def validate(model: type[Model], data: object, where: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            problem = f'unknown key "{key}"'
        elif first["type"] == "missing":
            problem = f'"{key}" is missing'
        elif first["type"] == "value_error":
            problem = str(first["ctx"]["error"])
        else:
            problem = (
                f"{key or 'the value'} is {first['input']!r:.60}; {first['msg'].replace('Input', 'it', 1)}"
            )
        raise InputError(f"{where}: {problem}") from None
