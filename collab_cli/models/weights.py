"""The tensors of a safetensors folder, checked against its configuration and read one at a time."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from collab_cli.errors import InputError
from collab_cli.models.architecture import EMBEDDING, OUTPUT, Architecture, unconvertible
from collab_cli.stored import read

INDEX = "model.safetensors.index.json"
DTYPES = {"F32": np.dtype(np.float32), "F16": np.dtype(np.float16), "BF16": np.dtype(ml_dtypes.bfloat16)}


class _Index(BaseModel):
    weight_map: dict[str, str]


@dataclass(frozen=True)
class Tensor:
    name: str
    file: Path
    shape: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def read(self) -> NDArray[Any]:
        with safe_open(self.file, framework="numpy") as shard:
            return np.asarray(shard.get_tensor(self.name))


def shard_names(folder: Path) -> list[str]:
    if not (folder / INDEX).is_file():
        return ["model.safetensors"]
    index = read(folder / INDEX, _Index)
    return sorted({Path(name).name for name in index.weight_map.values()})


def read_tensors(folder: Path, architecture: Architecture, label: str) -> list[Tensor]:
    found = {tensor.name: tensor for name in shard_names(folder) for tensor in _headers(folder / name)}
    shapes = architecture.shapes()
    if missing := shapes.keys() - found.keys():
        raise unconvertible(label, f"it has no tensor {min(missing)}")
    # Some tied models save the shared matrix twice. One that differs was trained apart, and is kept.
    if OUTPUT in found.keys() - shapes.keys():
        if np.array_equal(found[OUTPUT].read(), found[EMBEDDING].read()):
            del found[OUTPUT]
        else:
            shapes[OUTPUT] = shapes[EMBEDDING]
    if extra := [name for name in found if name not in shapes and not name.endswith("rotary_emb.inv_freq")]:
        raise unconvertible(label, f"tensor {extra[0]} is no part of the {architecture.model_type} layout")
    for name, shape in shapes.items():
        if found[name].dtype not in DTYPES:
            raise unconvertible(
                label, f"tensor {name} is {found[name].dtype}, not one of {', '.join(DTYPES)}"
            )
        if found[name].shape != shape:
            raise unconvertible(label, f"tensor {name} is {found[name].shape} but config.json says {shape}")
    return [found[name] for name in shapes]


def _headers(file: Path) -> list[Tensor]:
    if not file.is_file():
        raise InputError(f"{file} is missing; only safetensors weights are converted")
    try:
        with safe_open(file, framework="numpy") as shard:
            slices = {name: shard.get_slice(name) for name in shard.keys()}  # noqa: SIM118
            return [Tensor(name, file, tuple(s.get_shape()), s.get_dtype()) for name, s in slices.items()]
    except SafetensorError as error:
        raise InputError(
            f"{file} is cut short or is not a safetensors file ({error}); fetch it again"
        ) from None
