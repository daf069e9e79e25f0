"""What the server knows of a model: its tensors, its files, and one call that runs it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from altquery.arrays import Array


@dataclass(frozen=True)
class TensorSpec:
    name: str
    dtype: str  # numpy's name for it
    shape: tuple[int, ...]  # of one request, without the leading axis


@dataclass(frozen=True)
class Signature:
    inputs: tuple[TensorSpec, ...]  # named after the arguments of `forward`, in their order
    outputs: tuple[TensorSpec, ...]  # OUTPUT__0, OUTPUT__1, ...


@dataclass(frozen=True)
class ExportedModel:
    cpu: Path  # TorchScript with int8 linear layers
    gpu: Path  # TorchScript in float
    signature: Signature


class ModelHost(Protocol):
    async def infer(self, model: str, tensors: Mapping[str, Array]) -> list[Array]:
        """The outputs of `forward`. Every array is [requests, ...]. Raises Unavailable."""

    async def close(self) -> None: ...
