"""A trained module to TorchScript: one int8 file for CPUs and one float file for GPUs."""

import copy
import inspect
from collections.abc import Iterable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic

from altquery.hosts.protocol import ExportedModel, Signature, TensorSpec
from altquery.hosts.torchscript import deprecations_silenced, run


def export(module: nn.Module, example_inputs: tuple[Tensor, ...], folder: Path) -> ExportedModel:
    """Writes two files into `folder`, which is this model's own. `module` is left as it was.

    An `nn.Linear` with the attribute `keep_float = True` stays in float on the CPU too.
    """
    folder.mkdir(parents=True, exist_ok=True)
    cpu, gpu = folder / "cpu.pt", folder / "gpu.pt"
    module = copy.deepcopy(module).cpu().eval().requires_grad_(False)
    with deprecations_silenced():
        # Not frozen: freezing turns `self.weight.device` into the constant "cpu".
        torch.jit.save(torch.jit.script(module), gpu)
        frozen = torch.jit.freeze(torch.jit.script(_with_int8_linears(module)))
        torch.jit.save(frozen, cpu)
    outputs = run(frozen, [tensor.cpu().clone() for tensor in example_inputs])
    signature = Signature(
        inputs=_specs(inspect.signature(module.forward).parameters, example_inputs),
        outputs=_specs((f"OUTPUT__{n}" for n in range(len(outputs))), outputs),
    )
    return ExportedModel(cpu, gpu, signature)


def _with_int8_linears(module: nn.Module) -> nn.Module:
    layers = {
        name: per_channel_dynamic_qconfig
        for name, layer in module.named_modules(remove_duplicate=False)
        if type(layer) is nn.Linear and not getattr(layer, "keep_float", False)
    }
    quantized: nn.Module = quantize_dynamic(module, layers, inplace=True)
    return quantized


def _specs(names: Iterable[str], tensors: Iterable[Tensor]) -> tuple[TensorSpec, ...]:
    return tuple(
        TensorSpec(name, str(tensor.dtype).removeprefix("torch."), tuple(tensor.shape[1:]))
        for name, tensor in zip(names, tensors, strict=True)
    )
