import numpy as np
import polars as pl
import pytest

from altquery.compose.weigh import Draft
from altquery.propose.candidates import Candidates
from altquery.propose.confidence import calibrated
from altquery.propose.gather import Vetted
from altquery.propose.source import Alternative
from altquery_trainer.weights.calibration import fit_confidence
from altquery_trainer.weights.held_out import Case
from altquery_trainer.weights.ranking import Ranking
from altquery_trainer.weights.trials import Trial

SIZE = 30


def simulated_trials(count=400):
    """Clicks follow the original's score and twice the neighbours' evidence. The walk is noise."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        original, useful, noise = rng.random((3, SIZE))
        clicked = int(np.argmax(4 * (original + 2 * useful) + rng.gumbel(size=SIZE)))
        clicks = np.eye(SIZE)[clicked]
        features = {"neighbours": {"share": useful}, "co_clicks": {"walk": noise}}
        candidates = Candidates([str(n) for n in range(SIZE)], original, features, 0.0, clicks < 0, {})
        boasts = rng.random() < 0.5  # and is right 80% of the time; otherwise 20%
        right = rng.random() < (0.8 if boasts else 0.2)
        vetted = Vetted(Alternative("text", "seq2seq", 0.99), [float(boasts), 1.0], 0.99, 1.0)
        scores = np.array([clicks if right else np.roll(clicks, 1)])
        yield Trial(
            Case("", "q", {clicked: 1.0}),
            False,
            Draft([vetted], candidates=candidates),
            clicks,
            original,
            scores,
            0 * clicks,
        )


def test_the_fit_recovers_the_weights_that_made_the_clicks():
    ranking = Ranking(list(simulated_trials()), {})
    fitted = ranking.fit(["neighbours", "co_clicks"])
    assert fitted.mix.features["neighbours"]["share"] == pytest.approx(2, abs=0.3)
    assert fitted.mix.features.get("co_clicks", {}).get("walk", 0) < 0.15
    assert ranking.quality(fitted) > ranking.quality(None) + 0.2


def test_confidence_is_how_often_such_an_alternative_was_right():
    weights = fit_confidence(list(simulated_trials()))["seq2seq"]
    assert [calibrated([boasts, 1.0], weights) for boasts in (0.0, 1.0)] == pytest.approx(
        [0.2, 0.8], abs=0.07
    )


def test_a_real_fit_skips_useless_sources_and_ends_on_all_the_data(shop):
    report, weights = shop.bundle.report, shop.bundle.parts.weights
    for kind in ("seen", "unseen"):
        assert (
            report.held_out[f"nDCG@10, {kind} queries, altquery"]
            > report.held_out[f"nDCG@10, {kind} queries, plain"] + 0.1
        )
    assert weights.serving.seen != weights.serving.unseen
    assert "char_lstm" not in weights.serving.seen.sources
    assert weights.alone["generators"].unseen.clauses
    clicked = pl.read_csv(shop.folder / "log.csv").drop_nulls("doc_id")
    assert all(
        shop.bundle.parts.past.row("", query.lower().strip()) is not None for query in clicked["query"]
    )
