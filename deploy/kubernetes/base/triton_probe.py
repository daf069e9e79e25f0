"""Fails unless Triton has models, and each of them answers an inference on zeros.

    python3 triton_probe.py HTTP_PORT

Triton's own health check passes even after a model's process has died. This uses only the standard
library, as NVIDIA's image has no altquery.
"""

import json
import math
import sys
from http import HTTPStatus
from http.client import HTTPConnection
from typing import Any


def call(triton: HTTPConnection, path: str, body: object = None) -> bytes:
    triton.request(*(("GET", path) if body is None else ("POST", path, json.dumps(body))))
    response = triton.getresponse()
    if response.status != HTTPStatus.OK:
        sys.exit(f"{path}: {response.read().decode(errors='replace')}")
    return response.read()


def zeros(tensor: dict[str, Any]) -> dict[str, Any]:
    shape = [1, *tensor["shape"][1:]]
    return tensor | {
        "shape": shape,
        "data": [False if tensor["datatype"] == "BOOL" else 0] * math.prod(shape),
    }


def probe(triton: HTTPConnection) -> None:
    models = json.loads(call(triton, "/v2/repository/index", {"ready": True}))
    if not models:
        sys.exit("Triton has loaded no model.")
    for model in models:
        path = f"/v2/models/{model['name']}"
        inputs = [zeros(tensor) for tensor in json.loads(call(triton, path))["inputs"]]
        # In binary, because JSON has no infinity.
        call(triton, f"{path}/infer", {"inputs": inputs, "parameters": {"binary_data_output": True}})


if __name__ == "__main__":
    try:
        probe(HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=30))
    except OSError as error:
        sys.exit(f"Triton does not answer: {error}")
