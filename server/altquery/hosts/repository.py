"""A bundle's two Triton model repositories: cpu/ for the Python backend and gpu/ for libtorch."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import jinja2
import numpy as np
from tritonclient.utils import np_to_triton_dtype

from altquery.hosts.calls import MAX_BATCH
from altquery.hosts.protocol import ExportedModel

_IN_WHEEL = Path(__file__).with_name("model_repository")
_TEMPLATES = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[3] / "model_repository"


def triton_name(name: str, bundle_id: str) -> str:
    """With the id in the name, bundles load side by side and none can use another's weights."""
    return f"{name}_{bundle_id}"


def model_files(folder: Path, bundle_id: str, name: str) -> tuple[Path, Path]:
    """Where `write_repositories` puts a model's CPU and GPU files."""
    file = Path(triton_name(name, bundle_id), "1", "model.pt")
    return folder / "cpu" / file, folder / "gpu" / file


def write_repositories(folder: Path, bundle_id: str, models: Mapping[str, ExportedModel]) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["triton_type"] = lambda dtype: f"TYPE_{np_to_triton_dtype(np.dtype(dtype))}"
    for device in ("cpu", "gpu"):
        (folder / device).mkdir(parents=True, exist_ok=True)
    for name, model in models.items():
        cpu, gpu = model_files(folder, bundle_id, name)
        for device, source, target in (("cpu", model.cpu, cpu), ("gpu", model.gpu, gpu)):
            target.parent.mkdir(parents=True)
            shutil.copyfile(source, target)
            config = templates.get_template(f"{device}.pbtxt.jinja").render(
                name=triton_name(name, bundle_id), max_batch=MAX_BATCH, signature=model.signature
            )
            (target.parents[1] / "config.pbtxt").write_text(config)
        shutil.copyfile(_TEMPLATES / "model.py", cpu.with_name("model.py"))
