from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import TYPE_BOOL, TYPE_INT64, ModelConfig, ModelInstanceGroup

from altquery.hosts.repository import model_files


def config(folder):
    return text_format.Parse((folder / "tagger_b1" / "config.pbtxt").read_text(), ModelConfig())


def test_each_repository_holds_its_own_export(repositories, models):
    cpu, gpu = model_files(repositories, "b1", "tagger")
    assert cpu.read_bytes() == models["tagger"].cpu.read_bytes()
    assert gpu.read_bytes() == models["tagger"].gpu.read_bytes()


def test_the_gpu_config_is_for_libtorch(repositories):
    gpu = config(repositories / "gpu")
    assert (gpu.name, gpu.platform) == ("tagger_b1", "pytorch_libtorch")
    assert gpu.instance_group[0].kind == ModelInstanceGroup.KIND_GPU
    assert gpu.HasField("dynamic_batching")
    assert [(spec.name, spec.data_type, spec.dims, spec.HasField("reshape")) for spec in gpu.input] == [
        ("tokens", TYPE_INT64, [5], False),
        ("mask", TYPE_BOOL, [5], False),
        ("offset", TYPE_INT64, [1], True),
    ]


def test_the_gpu_config_has_the_tensors_that_triton_accepts_on_the_cpu(repositories):
    cpu, gpu = config(repositories / "cpu"), config(repositories / "gpu")
    assert (gpu.input, gpu.output, gpu.max_batch_size) == (cpu.input, cpu.output, cpu.max_batch_size)
