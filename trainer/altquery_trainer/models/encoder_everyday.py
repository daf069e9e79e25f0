"""An encoder that knows everyday words before any training: the next task is seldom in the log."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from altquery.arrays import Floats
from altquery_trainer.models.encoder import WIDTH
from altquery_trainer.models.encoder_training import TextEncoder, start_encoder
from altquery_trainer.models.pretrained import SentenceEncoder
from altquery_trainer.settings import ModelSettings


def everyday_encoder(
    counts: Counter[str], pretrained: SentenceEncoder | None, settings: ModelSettings
) -> TextEncoder:
    """Started from the pretrained model's vectors for the counted words, and for its own vocabulary."""
    if pretrained is None:
        return start_encoder(counts, {}, settings)
    counts = counts + Counter(_everyday_counts(pretrained))
    return start_encoder(
        counts, dict(zip(counts, _word_vectors(pretrained, list(counts)), strict=True)), settings
    )


def _everyday_counts(pretrained: SentenceEncoder) -> dict[str, int]:
    """A vocabulary lists its words commonest first, so Zipf's law gives their counts."""
    ids = pretrained.tokenizer.get_vocab()
    whole = [token for token in sorted(ids, key=ids.__getitem__) if token.isalpha() and len(token) > 1]
    return {word: max(1, len(whole) // rank) for rank, word in enumerate(whole, 10)}


def _word_vectors(pretrained: SentenceEncoder, vocabulary: Sequence[str]) -> Floats:
    table = pretrained.token_embeddings.detach().numpy()
    encodings = pretrained.tokenizer.encode_batch(list(vocabulary), add_special_tokens=False)
    means = np.array([table[encoding.ids].sum(0) / max(len(encoding.ids), 1) for encoding in encodings])
    reduced = normalize(PCA(min(WIDTH, *means.shape), svd_solver="covariance_eigh").fit_transform(means))
    vectors: Floats = np.pad(reduced, [(0, 0), (0, WIDTH - reduced.shape[1])])
    return vectors
