"""Loading and calling a TorchScript file in this process."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor
from torch.jit import ScriptModule


@contextmanager
def deprecations_silenced() -> Iterator[None]:
    """torch warns at each use of TorchScript and int8. The supported range of versions has both."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"(?s).*(torch\.jit|torch\.ao|torch\.quantize).*deprecated")
        yield


def load(path: Path, device: str) -> ScriptModule:
    with deprecations_silenced():
        # The int8 warning comes once. Raised by the load, it would bypass Python's filters.
        torch.quantize_per_tensor(torch.zeros(1), 1.0, 0, torch.qint8)
        module: ScriptModule = torch.jit.load(path, map_location=device)
    return module


def run(module: ScriptModule, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    # The optimiser profiles and recompiles on first calls and new batch sizes, which stalls a request.
    with torch.inference_mode(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        outputs = module.forward(*inputs)
    return (outputs,) if isinstance(outputs, Tensor) else tuple(outputs)
