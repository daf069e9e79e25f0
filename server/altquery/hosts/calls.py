"""What holds for a call to any host: its tensors fit the model, and a first call has been made."""

import asyncio
from collections.abc import Mapping

import numpy as np

from altquery.arrays import Array
from altquery.errors import Unavailable
from altquery.hosts.protocol import ExportedModel, ModelHost

MAX_BATCH = 64  # requests in one run of a model


def arguments(models: Mapping[str, ExportedModel], model: str, tensors: Mapping[str, Array]) -> list[Array]:
    """The tensors in the order and types of `forward`. A misshapen call fails here, not in a batch."""
    if model not in models:
        raise Unavailable(f"The bundle has no model named {model}.")
    specs = models[model].signature.inputs
    shapes = {name: tensor.shape for name, tensor in tensors.items()}
    requests = next(iter(shapes.values()), ())[:1]
    expected = {spec.name: requests + spec.shape for spec in specs}
    if shapes != expected or requests in [(), (0,)]:
        takes = {spec.name: spec.shape for spec in specs}
        raise Unavailable(f"The model {model} takes one or more requests of {takes}, but was given {shapes}.")
    return [np.asarray(tensors[spec.name], spec.dtype) for spec in specs]


async def warm_up(host: ModelHost, models: Mapping[str, ExportedModel]) -> None:
    """Runs every model once. Also the health check: to Triton, a model whose process died is still ready."""
    await asyncio.gather(*(host.infer(name, _zeros(model)) for name, model in models.items()))


def _zeros(model: ExportedModel) -> dict[str, Array]:
    return {spec.name: np.zeros((1, *spec.shape), spec.dtype) for spec in model.signature.inputs}
