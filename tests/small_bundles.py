"""Bundles that need no training, for tests of how they are stored and loaded."""

from altquery.bundle.contents import Bundle, Parts
from altquery.bundle.keys import KeySet
from altquery.bundle.store import write_bundle
from altquery.bundle.weights import Mix, Mixes, Weights
from altquery.vet.privacy import Privacy
from altquery_trainer.export.torchscript import export
from small_models import Tagger


def small_bundles(folder, count):
    """Their folders by id. Each has one model, and weights of its own."""
    models = {"tagger": export(Tagger(), Tagger.example(2), folder / "tagger")}
    privacy, written = Privacy(False, True, *[KeySet.of([])] * 6), {}
    for number in range(count):
        mix = Mix({"spelling": float(number)}, {})
        bundle = Bundle(Parts(privacy, Weights(Mixes(mix, mix))), models)
        written[write_bundle(bundle, folder / f"bundle{number}")] = folder / f"bundle{number}"
    return written


def damage(folder):
    (folder / "parts.json").write_text("{")
