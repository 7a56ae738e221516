"""Read a cells × genes matrix, dense or sparse, in blocks of consecutive rows."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy  # which loads `sparse` on first use: most jobs read no sparse matrix

from ...shifts.linalg import Array as Array
from ...shifts.linalg import slices

Block = Any  # a NumPy array, or a SciPy CSR array

BLOCK_VALUES = 1 << 21  # about so many values are read at a time
BAND_VALUES = 1 << 23  # about so many are held where rows must be turned into columns, or back
BANDS_IN_MEMORY = 16  # a CSC matrix in memory is converted to CSR in about so many bands of rows
SAMPLED_PLACES = 8  # a sample is taken from about so many places in the matrix
MAX_SHARE_READ_BY_ROW = 0.1  # a smaller share of the rows is read without a whole pass


def to_dense(block: Block) -> Array:
    """Return a dense or sparse block as a NumPy array."""
    return block if isinstance(block, np.ndarray) else np.asarray(block.toarray())


def take_dense(block: Block, rows: Array, columns: Array) -> Array:
    """Return the given rows and columns of a dense or sparse block, as a NumPy array."""
    if not isinstance(block, np.ndarray):
        return to_dense(block[rows][:, columns])
    if len(rows) * block.shape[1] < len(block) * len(columns):  # make the smaller copy first
        return np.asarray(block[rows].take(columns, axis=1))
    return np.asarray(block.take(columns, axis=1)[rows])


class _InMemorySparse(dict[str, Array]):
    """A SciPy sparse matrix with the keys and `attrs` of a sparse group in an .h5ad file.

    With it, the same code reads a matrix from memory and from a file.
    """

    def __init__(self, sparse: Any) -> None:
        if sparse.format != "csr" and sparse.dtype == np.float16:  # which SciPy cannot convert
            parts = sparse.data.astype(np.float32), sparse.indices, sparse.indptr
            sparse = type(sparse)(parts, sparse.shape)
        if sparse.format != "csc":
            sparse = sparse.tocsr()
        super().__init__(data=sparse.data, indices=sparse.indices, indptr=sparse.indptr)
        self.attrs = {"encoding-type": f"{sparse.format}_matrix", "shape": sparse.shape}


@dataclass(frozen=True)
class Matrix:
    """A cells × genes matrix in a file or in memory, which is read in parts and never changed.

    `element` is an array, or a CSR or CSC group of an .h5ad file or Zarr folder in the old or the
    new encoding. `scratch` is a folder for the temporary files in which a CSC group is sorted by
    row; without one, memory is used. If the ascending `columns` are given, the matrix shows only
    those. All values are multiplied by `factor` as they are read.
    """

    element: Any
    scratch: Path | None = None
    columns: Array | None = None
    factor: float = 1.0

    @classmethod
    def wrap(cls, x: Any) -> "Matrix":
        """Return the `Matrix` for the X or a layer of an AnnData, in memory or backed by a file."""
        if hasattr(x, "group"):
            return cls(x.group)
        return cls(_InMemorySparse(x) if hasattr(x, "tocsr") else x)

    @staticmethod
    def is_matrix(element: Any) -> bool:
        """Return whether an element of a file is a dense or sparse matrix of numbers."""
        if hasattr(element, "dtype"):
            return len(element.shape or ()) == 2 and element.dtype.kind in "biuf"
        return element is not None and "indptr" in element

    @property
    def layout(self) -> str:
        """How it is stored: "dense", "csr" or "csc"."""
        if hasattr(self.element, "dtype"):
            return "dense"
        attrs = self.element.attrs
        name = np.ravel(attrs.get("encoding-type", attrs.get("h5sparse_format", "")))[0]
        return (name.decode() if isinstance(name, bytes) else str(name)).removesuffix("_matrix")

    @property
    def shape(self) -> tuple[int, int]:
        """The number of cells, and the number of genes that it shows."""
        rows, width = self._stored_shape
        return rows, width if self.columns is None else len(self.columns)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its blocks: never half precision, and always in native byte order.

        SciPy's sparse arrays can hold nothing else.
        """
        dtype: np.dtype[Any] = self._stored_values.dtype.newbyteorder("=")
        return np.result_type(dtype, np.float32) if dtype.kind == "f" or self.factor != 1 else dtype

    @property
    def _stored_values(self) -> Any:
        """The dense array, or the entries of the sparse one, still unread."""
        return self.element if self.layout == "dense" else self.element["data"]

    @property
    def _stored_shape(self) -> tuple[int, int]:
        """The shape as it is stored, with the columns that are not shown."""
        if self.layout == "dense":
            rows, columns = self.element.shape
        else:
            attrs = self.element.attrs
            rows, columns = attrs.get("shape", attrs.get("h5sparse_shape"))
        return int(rows), int(columns)

    def select(self, columns: Array) -> "Matrix":
        """Return a `Matrix` that shows only these ascending columns. Nothing is read."""
        return replace(self, columns=self._locate(columns))

    def _locate(self, columns: Array) -> Array:
        """Return the stored column numbers of these shown columns."""
        return columns if self.columns is None else self.columns[columns]

    def sample(self, each: int = 1 << 16) -> Array:
        """Return a flat sample of the values: runs of about `each`, from evenly spaced places.

        It lacks the zeros that a sparse matrix does not store.
        """
        data = self._stored_values
        step = max(each // self._stored_shape[1], 1) if self.layout == "dense" else each
        starts = range(0, data.shape[0], max(data.shape[0] // SAMPLED_PLACES, step))
        parts = (self._keep_selected(np.asarray(data[i : i + step]), i) for i in starts)
        return np.asarray(np.concatenate([np.zeros(0), *map(np.ravel, parts)]) * self.factor)

    def _keep_selected(self, stored: Array, start: int) -> Array:
        """Return those of the `stored` values that lie in the shown columns.

        `stored` is a run of dense rows, or of sparse entries, that begins at position `start`.
        """
        if self.columns is None:
            return stored
        if self.layout == "dense":
            return stored[:, self.columns]
        if self.layout == "csr":
            column = self.element["indices"][start : start + len(stored)]
        else:
            entries = np.arange(start, start + len(stored))
            column = np.searchsorted(self.element["indptr"][:], entries, "right") - 1
        return stored[np.isin(column, self.columns)]

    def sample_cells(self, columns: Array, each: int = 256) -> Array:
        """Return the values of a sample of cells at these columns, as a dense array of floats.

        The cells are evenly spaced runs of `each` rows. They depend only on the number of rows, so
        that the samples of two matrices of one file can be compared.
        """
        cells = self.shape[0]
        stretches = slices(cells, max(cells // SAMPLED_PLACES, each))
        spans = [slice(part.start, min(part.start + each, cells)) for part in stretches]
        stored = self._locate(columns)
        if self.layout == "csc":
            rows = np.r_[*spans]
            values = np.column_stack([self._read_csc_column(c)[rows] for c in stored])
        elif self.layout == "csr":
            values = np.concatenate([to_dense(self._read_csr_rows(s)[:, stored]) for s in spans])
        elif isinstance(self.element, h5py.Dataset) and self.element.chunks:
            unique, order = np.unique(stored, return_inverse=True)  # to read only their chunks
            values = np.concatenate([self.element[span, unique][:, order] for span in spans])
        else:
            values = np.concatenate([np.asarray(self.element[span])[:, stored] for span in spans])
        return np.asarray(values.astype(float) * self.factor)

    def blocks(self) -> Iterator[tuple[slice, Block]]:
        """Yield the whole matrix from the top, as pairs of a slice of rows and their values.

        The values are a NumPy array or a SciPy CSR array. A dense block may be overwritten by the
        next, so copy what must be kept.
        """
        read = {"dense": self._read_dense_blocks, "csr": self._read_csr_blocks}
        for span, block in read.get(self.layout, self._read_csc_blocks)():
            if self.columns is not None:
                is_dense = isinstance(block, np.ndarray)
                block = block.take(self.columns, axis=1) if is_dense else block[:, self.columns]
            if self.factor != 1:
                block *= self.factor
            yield span, block

    def gather(self, rows: Array, columns: Array) -> Iterator[Array]:
        """Yield the values at the ascending `rows` and at `columns` as dense arrays, in order.

        Each array has some of the rows. This takes a pass over the whole matrix, unless few rows
        are wanted from an HDF5 dataset without chunks.
        """
        unchunked = isinstance(self.element, h5py.Dataset) and not self.element.chunks
        if unchunked and len(rows) < MAX_SHARE_READ_BY_ROW * self.shape[0]:
            for part in slices(len(rows), BLOCK_VALUES // self._stored_shape[1]):
                values = self.element[rows[part]].take(self._locate(columns), axis=1) * self.factor
                yield values.astype(self.dtype)
            return
        pending: list[Array] = []
        for span, block in self.blocks():
            first, last = np.searchsorted(rows, [span.start, span.stop])
            pending.append(take_dense(block, rows[first:last] - span.start, columns))
            if sum(part.size for part in pending) >= BLOCK_VALUES:
                yield np.concatenate(pending)
                pending = []
        if sum(len(part) for part in pending):
            yield np.concatenate(pending)

    def _read_dense_blocks(self) -> Iterator[tuple[slice, Block]]:
        """Yield the blocks of a dense matrix. Those of an HDF5 dataset all share one buffer."""
        cells, width = self._stored_shape
        step = max(BLOCK_VALUES // width, 1)
        chunks = getattr(self.element, "chunks", None)
        chunk = chunks[0] if chunks else None
        if isinstance(chunk, int):  # whole chunks, so that none is decompressed twice
            step = max(step // chunk, 1) * chunk
        if not isinstance(self.element, h5py.Dataset):
            for span in slices(cells, step):
                yield span, np.array(self.element[span], self.dtype)
            return
        buffer = np.empty((min(step, cells), width), self.dtype)
        for span in slices(cells, step):
            block = buffer[: span.stop - span.start]
            self.element.read_direct(block, span)
            yield span, block

    def _read_csr_blocks(self) -> Iterator[tuple[slice, Block]]:
        """Yield the blocks of a CSR matrix."""
        for span in slices(self.shape[0], 4 * BLOCK_VALUES // self._stored_shape[1]):
            yield span, self._read_csr_rows(span)

    @cached_property
    def _sparse_dataset(self) -> Any:
        """anndata's reader of a sparse group in a file, or None if anndata cannot read the matrix.

        It cannot read half precision, big-endian values, pointers that are stored as floats, or
        attributes that are stored as arrays, as R may do.
        """
        from anndata.io import sparse_dataset  # slow to import, and most jobs need none

        group, dtype = self.element, self._stored_values.dtype
        if isinstance(group, _InMemorySparse) or dtype == np.float16 or not dtype.isnative:
            return None
        is_text = isinstance(group.attrs.get("encoding-type"), str)
        return sparse_dataset(group) if is_text and group["indptr"].dtype.kind in "iu" else None

    def _read_csr_rows(self, span: slice) -> Block:
        """Return consecutive rows of a CSR matrix, with all stored columns, as a CSR array."""
        if self._sparse_dataset is not None:
            return scipy.sparse.csr_array(self._sparse_dataset[span], dtype=self.dtype)
        pointers = self.element["indptr"][span.start : span.stop + 1].astype(np.int64)
        stored = slice(int(pointers[0]), int(pointers[-1]))
        data = np.asarray(self.element["data"][stored], self.dtype)
        # With 64-bit pointers, SciPy would widen all of the indices too.
        parts = data, self.element["indices"][stored], (pointers - pointers[0]).astype(np.int32)
        shape = span.stop - span.start, self._stored_shape[1]
        # Blocks are scaled and sorted in place, which must not change a user's matrix in memory.
        return scipy.sparse.csr_array(parts, shape, copy=isinstance(self.element, _InMemorySparse))

    def _read_csc_column(self, column: int) -> Array:
        """Return one stored column of a CSC matrix as a dense vector."""
        stored = slice(*map(int, self.element["indptr"][int(column) : int(column) + 2]))
        rows = self.element["indices"][stored].astype(np.int64)
        return np.bincount(rows, self.element["data"][stored], self.shape[0])

    def _read_csc_blocks_in_memory(self) -> Iterator[tuple[slice, Block]]:
        """Load a CSC matrix, and yield its rows as CSR blocks.

        One band of rows is converted after another, so that memory never holds the whole twice.
        """
        data = np.asarray(self.element["data"][:], self.dtype)
        parts = data, self.element["indices"][:], self.element["indptr"][:]
        whole = scipy.sparse.csc_array(parts, self._stored_shape)
        cells, width = self._stored_shape
        for band in slices(cells, max(cells // BANDS_IN_MEMORY + 1, BLOCK_VALUES // width)):
            for span, block in Matrix.wrap(whole[band].tocsr()).blocks():
                yield slice(band.start + span.start, band.start + span.stop), block

    def _read_csc_blocks(self) -> Iterator[tuple[slice, Block]]:
        """Yield the rows of a CSC matrix as CSR blocks.

        A matrix in a file is read once, and its entries are sorted into one temporary file for each
        band of rows. Without a `scratch` folder, it is loaded into memory instead.
        """
        if self.scratch is None or isinstance(self.element, _InMemorySparse):
            yield from self._read_csc_blocks_in_memory()
            return
        pointers = self.element["indptr"][:].astype(np.int64)
        in_band = BAND_VALUES // 4  # sorting a band by row takes about four times its values
        band = max(self.shape[0] * in_band // max(int(pointers[-1]), in_band), 1)
        spans = slices(self.shape[0], band)
        entry = np.dtype([("row", "i4"), ("column", "i4"), ("value", self.dtype)])
        with tempfile.TemporaryDirectory(prefix=".csc-", dir=self.scratch) as folder:
            files = [Path(folder, str(i)) for i in range(len(spans))]
            for run in slices(int(pointers[-1]), BLOCK_VALUES):
                positions = np.arange(run.start, run.stop)
                entries = np.empty(len(positions), entry)
                entries["row"] = self.element["indices"][run]
                entries["column"] = np.searchsorted(pointers, positions, "right") - 1
                entries["value"] = self.element["data"][run]
                entries = entries[np.argsort(entries["row"] // band, kind="stable")]
                cuts = np.searchsorted(entries["row"] // band, np.arange(1, len(spans)))
                for file, part in zip(files, np.split(entries, cuts), strict=True):
                    with file.open("ab") as handle:
                        part.tofile(handle)
            for span, file in zip(spans, files, strict=True):
                band_entries = np.fromfile(file, entry) if file.exists() else np.empty(0, entry)
                coordinates = (band_entries["row"] - span.start, band_entries["column"])
                shape = (span.stop - span.start, self._stored_shape[1])
                yield span, scipy.sparse.csr_array((band_entries["value"], coordinates), shape)
