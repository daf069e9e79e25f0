"""read -> clean -> tasks -> pairs -> fit models -> fit weights -> bundle."""

from dataclasses import replace
from pathlib import Path

from altquery.bundle.contents import Bundle
from altquery.bundle.store import check_destination, write_bundle
from altquery.settings import ClusterSettings
from altquery_trainer.checkpoint import checkpoint_for
from altquery_trainer.fingerprint import fingerprint
from altquery_trainer.inputs import Inputs
from altquery_trainer.progress import finished, say
from altquery_trainer.settings import DataSettings, ModelSettings
from altquery_trainer.steps import Training


def train(
    inputs: Inputs, data: DataSettings, settings: ModelSettings, cluster: ClusterSettings, out: Path
) -> Bundle:
    """Goes on from the checkpoint of an unfinished run with the same inputs, settings and `out`."""
    check_destination(out)
    with checkpoint_for(out, fingerprint(inputs, data, settings)) as checkpoint:
        training = Training(inputs, data, settings, cluster, checkpoint)
        finished("checksums")
        if has_text := bool(inputs.snapshot or len(inputs.rows) or inputs.tasks is not None):
            training.study_documents()
            training.learn_tasks()
            training.mine_pairs()
        training.learn_intents()
        if has_text:
            if training.has_trial:
                say("Training without the held-out rows, to fit the sources' weights to them.")
                training.learn_queries(trial=True)
                training.fit_weights()
                say("Training on every row.")
            training.learn_queries(trial=False)
            training.build_suggestions()
        bundle = replace(training.bundle, id=write_bundle(training.bundle, out))
    finished("write the bundle")
    return bundle
