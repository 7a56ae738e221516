"""A CSR matrix gives the same values however it is stored, and is never changed."""

import io

import h5py
import numpy as np
import pytest
from scipy import sparse

from robid.screens.read import matrix
from robid.screens.read.matrix import Matrix

COUNTS = np.random.default_rng(0).poisson(1, (9, 5)).astype(np.float32)


@pytest.fixture(autouse=True)
def blocks_of_four_rows(monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_VALUES", 5)


def make_unsorted_csr():
    """Return `COUNTS` with the entries of each row in descending order of their columns."""
    mirrored = sparse.csr_array(COUNTS[:, ::-1])
    return sparse.csr_array((mirrored.data, 4 - mirrored.indices, mirrored.indptr), COUNTS.shape)


@pytest.mark.parametrize("encoding", ["csr_matrix", np.array([b"csr_matrix"])], ids=["text", "R"])
@pytest.mark.parametrize("types", ["f4 i4 i4", "f2 u2 u8", ">f4 >i4 >i8", "f8 f8 f8"])
def test_unsorted_csr_with_any_types(types, encoding):
    with h5py.File(io.BytesIO(), "w") as file:
        for part, dtype in zip(("data", "indices", "indptr"), types.split(), strict=True):
            file[part] = getattr(make_unsorted_csr(), part).astype(dtype)
        file.attrs.update({"encoding-type": encoding, "shape": COUNTS.shape})
        blocks = [block.toarray() for _, block in Matrix(file).blocks()]
    np.testing.assert_array_equal(np.vstack(blocks), COUNTS)


def test_changing_a_block_leaves_the_matrix_in_memory_as_it_is():
    original = make_unsorted_csr()[:4]
    before = original.copy()
    for _, block in Matrix.wrap(original).blocks():
        block.sort_indices()
        block.data[:] = -1
    np.testing.assert_array_equal(original.data, before.data)
    np.testing.assert_array_equal(original.indices, before.indices)
