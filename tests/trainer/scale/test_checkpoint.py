import asyncio
import signal
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest
import torch

from altquery.bundle.store import read_bundle
from altquery.errors import BadInput
from altquery.hosts.torchscript import deprecations_silenced
from altquery_trainer.checkpoint import checkpoint_for
from altquery_trainer.demo.simulate import simulated_log
from altquery_trainer.fingerprint import fingerprint
from altquery_trainer.inputs import read_inputs
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings, IndexSettings, ModelSettings
from commands import invoke

# The real command, killed as it is about to mark the seq2seq model as done.
KILLED = """
import os, signal, sys
from altquery.cli.main import main

def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("seq2seq/result.json"):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill)
main()
"""


def test_a_killed_training_goes_on_and_gives_the_same_bundle(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # as in this process
    simulated_log(searches=300).write_csv(log := tmp_path / "log.csv")
    (concepts := tmp_path / "concepts.tsv").write_text("furniture\tsofa\t3\ntool\tdrill\t2\n")
    command = ["train", "--log", log, "--concepts", concepts, "--pretrained=none", "--effort=0.01"]
    command += ["--hidden-size=16", "--out"]
    killed = subprocess.run([sys.executable, "-c", KILLED, *command, tmp_path / "resumed"], check=False)
    assert killed.returncode == -signal.SIGKILL and not (tmp_path / "resumed").exists()
    kept = tmp_path / ".resumed.checkpoint"
    assert kept.stat().st_mode & 0o077 == 0
    formats = {".json", ".draft", ".npy", ".npz", ".marisa", ".faiss", ".parquet", ".safetensors", ".pt"}
    assert {path.suffix for path in kept.rglob("*") if path.is_file()} <= formats

    with monkeypatch.context() as finished:
        for step in ("train_tasks", "PairMiner", "train_broder", "train_encoder", "build_past_queries"):
            finished.delattr(f"altquery_trainer.steps.{step}")
        invoke(*command, tmp_path / "resumed")
    invoke(*command, tmp_path / "unbroken")
    resumed, unbroken = (read_bundle(tmp_path / name) for name in ("resumed", "unbroken"))
    assert resumed.report == unbroken.report and resumed.models.keys() == unbroken.models.keys()
    for table in (tmp_path / "unbroken" / "tables").iterdir():
        assert table.read_bytes() == (tmp_path / "resumed" / "tables" / table.name).read_bytes()
    with deprecations_silenced():
        for name, model in unbroken.models.items():
            expected, found = (
                torch.jit.load(each.gpu).state_dict() for each in (model, resumed.models[name])
            )
            assert expected and all(torch.equal(expected[key], found[key]) for key in expected)
    assert not kept.exists()


def test_any_change_to_the_inputs_or_settings_changes_the_fingerprint(shop, tmp_path):
    (concepts := tmp_path / "concepts.tsv").write_text("furniture\tsofa\t3\n")
    data, settings = DataSettings(log=(shop.folder / "log.csv",), concepts=concepts), ModelSettings()
    index = IndexSettings(shop.bundle.parts.target.index)
    inputs, again = (asyncio.run(read_inputs(index, data, ReadSettings(), shop.cluster)) for _ in range(2))
    first = fingerprint(inputs, data, settings)
    assert fingerprint(again, data, settings) == first

    snapshot, labels = inputs.snapshot, pl.DataFrame({"query": ["sofa"], "intent": ["seats"]})
    edited = [replace(snapshot.documents[0], fields=[["other"]]), *snapshot.documents[1:]]
    changes = [
        {"rows": inputs.rows.with_columns(inputs.rows["query"].clone().scatter(100, "other"))},
        {"snapshot": replace(snapshot, documents=edited)},
        {"snapshot": replace(snapshot, target=replace(snapshot.target, fields=["title"]))},
        {"intents": labels},
        {"tasks": labels},
        {"synonyms": {"sofa": ["couch"]}},
    ]
    others = [fingerprint(replace(inputs, **change), data, settings) for change in changes]
    others += [fingerprint(inputs, replace(data, half_life=1), settings)]
    others += [fingerprint(inputs, data, replace(settings, seed=1))]
    concepts.write_text("furniture\tcouch\t3\n")
    others += [fingerprint(inputs, data, settings)]
    assert len({first, *others}) == len(others) + 1


def test_only_the_same_fingerprint_reuses_a_step(shop, tmp_path):
    worked = []
    for digest in "aaba":
        with pytest.raises(KeyboardInterrupt), checkpoint_for(tmp_path / "out", digest) as checkpoint:
            checkpoint.run(
                "step", shop.bundle, lambda folder: worked.append(folder.parent.name) or shop.bundle
            )
            raise KeyboardInterrupt
    assert worked == ["a", "b", "a"]


def test_two_trainings_cannot_share_a_checkpoint(tmp_path):
    with checkpoint_for(tmp_path / "out", "a") as first:
        with pytest.raises(BadInput, match="Another training"), checkpoint_for(tmp_path / "out", "b"):
            pass
        assert first.root.exists()


def test_a_link_in_the_checkpoints_place_is_refused_and_left_alone(tmp_path):
    (tmp_path / "mine" / "notes").mkdir(parents=True)
    (tmp_path / ".out.checkpoint").symlink_to(tmp_path / "mine")
    with pytest.raises(BadInput, match="not your own folder"), checkpoint_for(tmp_path / "out", "a"):
        pass
    assert (tmp_path / "mine" / "notes").exists()
