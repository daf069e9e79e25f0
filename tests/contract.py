"""What Triton's libtorch backend asks of a model, checked without that backend or a GPU."""

import re

import torch

from altquery.hosts.torchscript import load, run

TRITON_DTYPES = {"bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"}
# int8 layers scale their input by the whole batch's range, so batch mates move a result a little.
INT8_TOLERANCE = 0.05  # of an output's largest magnitude
_MASKED = 1e6  # a score this far from zero stands for "impossible", and has no magnitude to speak of


def assert_meets_libtorch_contract(exported, example_inputs):
    """`example_inputs` holds at least two requests, the more different the better."""
    assert len(example_inputs[0]) > 1, "the example needs several requests"
    float_model, int8_model = load(exported.gpu, "cpu"), load(exported.cpu, "cpu")
    _assert_no_device_is_baked_in(float_model)
    for model in (float_model, int8_model):
        _assert_matches_signature(model, exported.signature, example_inputs)
        _assert_stateless(model, example_inputs)
    for alone, batched in _alone_and_batched(float_model, example_inputs):
        torch.testing.assert_close(alone, batched, rtol=1e-4, atol=1e-4, msg=_depends_on_batch)
    for alone, batched in _alone_and_batched(int8_model, example_inputs, int8=True):
        scale = float(batched.abs().nan_to_num().where(batched.abs() < _MASKED, 0).max())
        torch.testing.assert_close(
            alone, batched, rtol=1e-4, atol=INT8_TOLERANCE * scale, msg=_depends_on_batch
        )


def _depends_on_batch(details):
    return f"an answer depends on the rest of its batch: {details}"


def _call(model, inputs):
    return run(model, [tensor.clone() for tensor in inputs])


def _assert_matches_signature(model, signature, inputs):
    schema = model.forward.schema
    arguments = schema.arguments[1:]
    assert [argument.name for argument in arguments] == [spec.name for spec in signature.inputs]
    assert all(str(argument.type) == "Tensor" for argument in arguments), "every argument is a tensor"
    assert re.fullmatch(r"Tensor|Tuple\[Tensor(, Tensor)*\]", schema.returns[0].type.annotation_str)
    assert [spec.name for spec in signature.outputs] == [
        f"OUTPUT__{n}" for n in range(len(signature.outputs))
    ]
    zeros = [torch.zeros_like(tensor[:1]) for tensor in inputs]  # what warming up sends
    for batch in (inputs, zeros, [tensor[-1:] for tensor in inputs]):
        tensors = (*batch, *_call(model, batch))
        for spec, tensor in zip(signature.inputs + signature.outputs, tensors, strict=True):
            assert spec.dtype in TRITON_DTYPES, f"Triton has no {spec.dtype}"
            assert tensor.dtype == getattr(torch, spec.dtype)
            assert tensor.shape == (len(batch[0]), *spec.shape), f"{spec.name} is not [requests, fixed...]"
            assert tensor.numel(), f"{spec.name} is empty"


def _assert_stateless(model, inputs):
    first = [output.clone() for output in _call(model, inputs)]
    _call(model, [tensor.flip(0) for tensor in inputs])
    for before, after in zip(first, _call(model, inputs), strict=True):
        assert torch.equal(before, after), "the model keeps state or draws its own random numbers"


def _alone_and_batched(model, inputs, int8=False):
    """Each output of each request, both ways.

    In int8 a near tie can flip a choice, such as a beam's next token, and the floats
    that follow from it then have nothing in common. Only requests that chose alike are compared.
    """
    batched = _call(model, inputs)
    for row in range(len(inputs[0])):
        alone = _call(model, [tensor[row : row + 1] for tensor in inputs])
        pairs = [(one[0], many[row]) for one, many in zip(alone, batched, strict=True)]
        if not int8:
            yield from pairs
        elif all(torch.equal(one, many) for one, many in pairs if not one.is_floating_point()):
            yield from ((one, many) for one, many in pairs if one.is_floating_point())


def _assert_no_device_is_baked_in(model):
    graph = model.forward.inlined_graph
    for node in _nodes(graph):
        where = f"{node.kind()} at {node.sourceRange()}"
        assert node.kind() not in ("aten::cpu", "aten::cuda", "aten::device"), f"a device is named: {where}"
        if node.kind() == "prim::Constant":
            assert str(node.output().type()) != "Device", f"a device is named: {where}"
        elif node.kind() == "prim::GetAttr":
            assert str(node.output().type()) != "Device", f"a device is stored: {where}"
        elif _makes_a_tensor_from_nothing(node):
            assert str(node.namedInput("device").type()) != "NoneType", f"no device is given: {where}"


def _makes_a_tensor_from_nothing(node):
    """Such as `torch.zeros`, whose result is on the CPU unless it is told otherwise."""
    takes_a_tensor = any(str(value.type()) == "Tensor" for value in node.inputs())
    return "Device? device" in node.schema() and not takes_a_tensor


def _nodes(block):
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from _nodes(inner)
