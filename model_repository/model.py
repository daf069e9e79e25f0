"""Triton's Python backend doing what its libtorch backend does: concatenate, call `forward`, split.

It needs only torch and numpy, so a Triton image can run a bundle without altquery installed.
"""

import json
from pathlib import Path

import numpy as np
import torch
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, args):
        torch.set_num_threads(1)
        self.input_names = [spec["name"] for spec in json.loads(args["model_config"])["input"]]
        self.module = torch.jit.load(Path(__file__).with_name("model.pt"), map_location="cpu")

    def execute(self, requests):
        columns = [
            [triton.get_input_tensor_by_name(request, name).as_numpy() for request in requests]
            for name in self.input_names
        ]
        outputs = self.forward([torch.from_numpy(np.concatenate(column)) for column in columns])
        responses, start = [], 0
        for rows in map(len, columns[0]):
            tensors = [
                triton.Tensor(f"OUTPUT__{n}", output[start : start + rows])
                for n, output in enumerate(outputs)
            ]
            responses.append(triton.InferenceResponse(tensors))
            start += rows
        return responses

    def forward(self, inputs):
        with torch.inference_mode(), torch.jit.optimized_execution(False):
            outputs = self.module.forward(*inputs)
        outputs = (outputs,) if isinstance(outputs, torch.Tensor) else outputs
        return [output.contiguous().numpy() for output in outputs]
