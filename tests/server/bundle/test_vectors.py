from pathlib import Path

import numpy as np
import psutil
import pytest

from altquery.arrays import unit
from altquery.bundle.encoding import decode, encode
from altquery.bundle.vectors import MOST_EXACT, MOST_IN_CELLS, VectorIndex


@pytest.mark.parametrize(
    ("count", "spread"), [(MOST_EXACT, 1), (MOST_EXACT + 1, 0.2), (MOST_IN_CELLS + 1, 2)]
)
def test_each_kind_of_index_is_mapped_and_finds_neighbours_within_a_range(count, spread, tmp_path):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(200, 128))
    vectors = unit(centres[rng.integers(200, size=count)] + spread * rng.normal(size=(count, 128)))
    stored = encode(VectorIndex.of(vectors.astype(np.float32)), VectorIndex, tmp_path / "vectors")
    index = decode(stored, VectorIndex, tmp_path)
    assert tmp_path in {Path(each.path).parent for each in psutil.Process().memory_maps()}

    for among in (None, range(100, 160), range(count // 2, count)):
        rows, found = np.array(among or range(count)), []
        for query in vectors[:20]:
            near = index.nearest(query, 10, among)[0]
            assert np.isin(near, rows).all()
            found.append(np.isin(rows[np.argsort(-vectors[rows] @ query)[:10]], near))
        assert np.mean(found) >= 0.95
    assert sorted(index.nearest(vectors[0], 10, range(5, 8))[0]) == [5, 6, 7]
    np.testing.assert_allclose(
        index[np.array([3, 9])], vectors[[3, 9]], atol=1e-6 if count <= MOST_IN_CELLS else 1e-3
    )
