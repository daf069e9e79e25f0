import warnings

import pytest
import torch
from torch import Tensor, nn

from altquery.hosts.protocol import Signature, TensorSpec
from altquery.hosts.torchscript import load, run
from altquery_trainer.export.torchscript import export
from contract import assert_meets_libtorch_contract
from small_models import Counter, Tagger


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export(Tagger(), Tagger.example(2), tmp_path_factory.mktemp("tagger"))


def test_signature_is_read_from_forward(exported):
    assert exported.signature == Signature(
        (
            TensorSpec("tokens", "int64", (5,)),
            TensorSpec("mask", "bool", (5,)),
            TensorSpec("offset", "int64", ()),
        ),
        (
            TensorSpec("OUTPUT__0", "float32", (3, 5)),
            TensorSpec("OUTPUT__1", "int64", ()),
            TensorSpec("OUTPUT__2", "bool", (5,)),
        ),
    )


def test_both_files_answer_as_the_module_does(exported):
    inputs = Tagger.example(7)
    expected = Tagger().eval()(*inputs)
    torch.testing.assert_close(run(load(exported.gpu, "cpu"), inputs), expected)
    torch.testing.assert_close(run(load(exported.cpu, "cpu"), inputs), expected, atol=0.03, rtol=0)


def test_only_the_cpu_file_is_int8_and_keep_float_is_honoured(exported):
    cpu, gpu = (str(load(path, "cpu").inlined_graph) for path in (exported.cpu, exported.gpu))
    assert (cpu.count("= quantized::linear_dynamic"), cpu.count("= aten::linear")) == (1, 1)
    assert "quantized::" not in gpu


def test_the_gpu_file_runs_wholly_on_the_device_it_is_loaded_to(exported):
    outputs = run(load(exported.gpu, "meta"), [tensor.to("meta") for tensor in Tagger.example(2)])
    assert {output.device.type for output in outputs} == {"meta"}


def test_export_is_quiet_and_leaves_the_module_alone(tmp_path):
    module = Tagger()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        export(module, Tagger.example(2), tmp_path)
    assert module.training
    assert type(module.hidden) is nn.Linear
    assert module.hidden.weight.requires_grad


def test_a_sound_model_meets_the_contract(exported):
    assert_meets_libtorch_contract(exported, Tagger.example(6))


class ForgetsTheDevice(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x + torch.ones(x.size(0))


class NamesTheDevice(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x + torch.ones(x.size(0), device="cpu")


class DrawsNumbers(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x + torch.rand(x.size(0), device=x.device)


class LosesTheRequestAxis(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.expand(2, -1)


@pytest.mark.parametrize(
    ("module", "complaint"),
    [
        (ForgetsTheDevice, "no device is given"),
        (NamesTheDevice, "a device is named"),
        (DrawsNumbers, "random numbers"),
        (LosesTheRequestAxis, "is not .requests"),
        (Counter, "rest of its batch"),
    ],
)
def test_the_contract_catches_a_breach(module, complaint, tmp_path):
    inputs = Counter.example(3)
    with pytest.raises(AssertionError, match=complaint):
        assert_meets_libtorch_contract(export(module(), inputs, tmp_path), inputs)
