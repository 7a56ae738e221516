"""Read a cells × genes matrix in blocks of consecutive rows."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Block = Any  # a NumPy array, or a SciPy CSR array

BLOCK_VALUES = 1 << 21
BAND_VALUES = 1 << 23


def dense(block: Block) -> Array:
    return block if isinstance(block, np.ndarray) else np.asarray(block.toarray())


def take(block: Block, rows: Array, columns: Array) -> Array:
    """The given rows and columns of a block, as a dense array."""
    if not isinstance(block, np.ndarray):
        return dense(block[rows][:, columns])
    if len(rows) * block.shape[1] < len(block) * len(columns):  # the smaller copy first
        return np.asarray(block[rows].take(columns, axis=1))
    return np.asarray(block.take(columns, axis=1)[rows])


class _Compressed(dict[str, Array]):
    """A SciPy matrix, dressed as the group in which an .h5ad file holds one."""

    def __init__(self, sparse: Any) -> None:
        rows = sparse.tocsr()
        super().__init__(data=rows.data, indices=rows.indices, indptr=rows.indptr)
        self.attrs = {"encoding-type": "csr_matrix", "shape": rows.shape}


@dataclass(frozen=True)
class Matrix:
    """An array, or a CSR or CSC group of an .h5ad file in the old or the new encoding.

    `scratch` is the folder in which a CSC group is sorted by row. Without one, memory is used.
    """

    element: Any
    scratch: Path | None = None

    @classmethod
    def of(cls, x: Any) -> "Matrix":
        """From the X or a layer of an AnnData, in memory or backed."""
        if hasattr(x, "group"):
            return cls(x.group)
        return cls(_Compressed(x) if hasattr(x, "tocsr") else x)

    @property
    def layout(self) -> str:
        if hasattr(self.element, "dtype"):
            return "dense"
        attrs = self.element.attrs
        name = attrs.get("encoding-type", attrs.get("h5sparse_format", ""))
        return (name.decode() if isinstance(name, bytes) else str(name)).removesuffix("_matrix")

    @property
    def shape(self) -> tuple[int, int]:
        if self.layout == "dense":
            rows, columns = self.element.shape
        else:
            rows, columns = self.element.attrs.get(
                "shape", self.element.attrs.get("h5sparse_shape")
            )
        return int(rows), int(columns)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self._stored.dtype
        return dtype

    @property
    def _stored(self) -> Any:
        return self.element if self.layout == "dense" else self.element["data"]

    def sample(self, places: int = 8, each: int = 1 << 16) -> Array:
        """Stored values from evenly spaced places."""
        data = self._stored
        step = max(each // self.shape[1], 1) if self.layout == "dense" else each
        starts = range(0, len(data), max(len(data) // places, step))
        return np.concatenate([np.zeros(0), *(np.ravel(data[i : i + step]) for i in starts)])

    def blocks(self) -> Iterator[tuple[slice, Block]]:
        """Each block with the rows that it holds. A dense block is overwritten by the next."""
        if self.layout == "dense":
            return self._dense_blocks()
        return self._csr_blocks() if self.layout == "csr" else self._csc_blocks()

    def gather(self, rows: Array, columns: Array) -> Iterator[Array]:
        """The values at the ascending `rows` and at `columns`, some rows at a time."""
        pending: list[Array] = []
        for span, block in self.blocks():
            first, last = np.searchsorted(rows, [span.start, span.stop])
            pending.append(take(block, rows[first:last] - span.start, columns))
            if sum(part.size for part in pending) >= BLOCK_VALUES:
                yield np.concatenate(pending)
                pending = []
        if sum(len(part) for part in pending):
            yield np.concatenate(pending)

    def _spans(self, step: int) -> list[slice]:
        return [slice(i, min(i + step, self.shape[0])) for i in range(0, self.shape[0], step)]

    def _dense_blocks(self) -> Iterator[tuple[slice, Block]]:
        step = max(BLOCK_VALUES // self.shape[1], 1)
        if not isinstance(self.element, h5py.Dataset):
            yield from ((span, np.array(self.element[span])) for span in self._spans(step))
            return
        if self.element.chunks:  # whole chunks, so that none is decompressed twice
            step = max(step // self.element.chunks[0], 1) * self.element.chunks[0]
        buffer = np.empty((min(step, self.shape[0]), self.shape[1]), self.dtype)
        for span in self._spans(step):
            block = buffer[: span.stop - span.start]
            self.element.read_direct(block, span)
            yield span, block

    def _csr_blocks(self) -> Iterator[tuple[slice, Block]]:
        from scipy.sparse import csr_array

        for span in self._spans(max(4 * BLOCK_VALUES // self.shape[1], 1)):
            pointers = self.element["indptr"][span.start : span.stop + 1].astype(np.int64)
            stored = slice(pointers[0], pointers[-1])
            parts = (np.array(self.element[name][stored]) for name in ("data", "indices"))
            shape = (span.stop - span.start, self.shape[1])
            yield span, csr_array((*parts, pointers - pointers[0]), shape=shape)

    def _csc_blocks(self) -> Iterator[tuple[slice, Block]]:
        """Deal the entries into one scratch file for each band of rows, then read those."""
        from scipy.sparse import csc_array, csr_array

        pointers = self.element["indptr"][:].astype(np.int64)
        if self.scratch is None:
            parts = (self.element[name][:] for name in ("data", "indices"))
            yield from Matrix.of(csc_array((*parts, pointers), self.shape)).blocks()
            return
        band = max(self.shape[0] * BAND_VALUES // max(int(pointers[-1]), BAND_VALUES), 1)
        spans = self._spans(band)
        entry = np.dtype([("row", "i4"), ("column", "i4"), ("value", self.dtype)])
        with tempfile.TemporaryDirectory(prefix=".csc-", dir=self.scratch) as folder:
            files = [Path(folder, str(i)) for i in range(len(spans))]
            for start in range(0, pointers[-1], BLOCK_VALUES):
                stop = min(start + BLOCK_VALUES, pointers[-1])
                entries = np.empty(stop - start, entry)
                entries["row"] = self.element["indices"][start:stop]
                entries["column"] = np.searchsorted(pointers, np.arange(start, stop), "right") - 1
                entries["value"] = self.element["data"][start:stop]
                entries = entries[np.argsort(entries["row"] // band, kind="stable")]
                cuts = np.searchsorted(entries["row"] // band, np.arange(1, len(spans)))
                for file, part in zip(files, np.split(entries, cuts), strict=True):
                    with file.open("ab") as handle:
                        part.tofile(handle)
            for span, file in zip(spans, files, strict=True):
                found = np.fromfile(file, entry) if file.exists() else np.empty(0, entry)
                where = (found["row"] - span.start, found["column"])
                yield (
                    span,
                    csr_array((found["value"], where), (span.stop - span.start, self.shape[1])),
                )
