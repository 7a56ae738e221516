"""Log-normalise some genes of some cells, block by block."""

from collections.abc import Iterator

import numpy as np

from .read.matrix import Array, Matrix


def normalised_blocks(
    matrix: Matrix, rows: Array, columns: Array, totals: Array, target_sum: float
) -> Iterator[Array]:
    """Scale the `rows` from their `totals` over all genes to `target_sum`, and take log1p."""
    import scanpy  # two seconds, which screens that are already normalised need not pay

    done = 0
    for counts in matrix.gather(rows, columns):
        # One more column stands for all other genes, so that scanpy sees each cell's true total.
        others = totals[done : done + len(counts)] - counts.sum(axis=1, dtype=totals.dtype)
        cells = scanpy.AnnData(np.column_stack([counts, others]))
        scanpy.pp.normalize_total(cells, target_sum=target_sum)
        # Within 1e-7 of log1p, which NumPy computes more slowly.
        yield np.log(np.add(cells.X[:, :-1], 1, dtype=np.float32))
        done += len(counts)
