"""A matrix holds the same values in either layout."""

import io

import h5py
import numpy as np
import pytest

from robid.screens import by_gene


@pytest.mark.parametrize(("cells", "genes"), [(1, 1), (20, 5), (21, 5), (97, 7), (97, 30)])
@pytest.mark.parametrize("pieces", [1, 4, 60])
def test_blocks_of_any_size_fill_the_matrix(cells, genes, pieces, monkeypatch):
    monkeypatch.setattr(by_gene, "BAND_VALUES", 100)
    monkeypatch.setattr(by_gene, "MIN_ROWS_PER_CHUNK", 4)
    values = np.random.default_rng(0).random((cells, genes))
    with h5py.File(io.BytesIO(), "w") as file:
        x = file.create_dataset(
            "X", values.shape, float, chunks=by_gene.choose_chunk_shape(cells, genes)
        )
        by_gene.write_rows(x, np.array_split(values, pieces))
        np.testing.assert_array_equal(x[:], values)
        assert by_gene.is_by_gene(x) == (genes < 30)
        assert genes == 30 or x.chunks[0] * genes <= 100
