"""Say what a file or folder is that cannot be read as a screen, and what to do about it."""

from pathlib import Path

import h5py

from ...errors import InputError, listing
from ...files.text import UNPACK
from .. import ENDINGS

ALL_ENDINGS = tuple(ending for endings in ENDINGS.values() for ending in endings)
USUAL_ENDINGS = ", ".join(endings[0] for endings in ENDINGS.values())
CELL_RANGER_FILES = ("matrix.mtx", "barcodes.tsv", "features.tsv", "genes.tsv")


def is_cell_ranger_part(path: Path) -> bool:
    """Whether it is one of the files of Cell Ranger's matrix folder."""
    name = path.name.lower().removesuffix(".gz")
    return name.endswith(".mtx") or (
        name in CELL_RANGER_FILES and any(path.parent.glob("matrix.mtx*"))
    )


def unknown_folder(path: Path) -> InputError:
    """The error to raise for a folder that is no Zarr store."""
    if any(any(path.glob(f"{depth}*.mtx*")) for depth in ("", "*/", "outs/*/")):
        return _cell_ranger("read_10x_mtx")
    screens = sorted(
        file.name for file in path.iterdir() if file.name.lower().endswith(ALL_ENDINGS)
    )
    return InputError(
        "It is a folder, and not a Zarr store. Give the path of one file"
        + (f", such as {listing(screens, 4)} in it." if screens else f": {USUAL_ENDINGS}.")
    )


def unknown_file(path: Path) -> InputError:
    """The error to raise for a file whose ending has no reader."""
    if is_cell_ranger_part(path):
        return _cell_ranger("read_10x_mtx")
    if path.name.lower().endswith(ENDINGS["hdf5"] + ENDINGS["mudata"]):
        return InputError(
            "It is not an HDF5 file, as an .h5ad file must be; a failed download often leaves a "
            "web page instead. Download it again, or give it the ending of its real format."
        )
    if path.suffix.lower() in (*UNPACK, ".zip", ".tar", ".tgz", ".zst"):
        return InputError(
            "It is compressed or an archive. Of those, only tables such as .csv.gz are read. "
            f"Unpack it, and give one of {USUAL_ENDINGS}."
        )
    hint = " From R, export it as .h5ad." if path.suffix.lower() in (".rds", ".rdata") else ""
    return InputError(
        f"The ending {path.suffix!r} is not a known format. Give one of {USUAL_ENDINGS}.{hint}"
    )


def unknown_hdf5(file: h5py.File) -> InputError:
    """The error to raise for an HDF5 file that is neither AnnData nor MuData."""
    groups = [group for group in file.values() if isinstance(group, h5py.Group)]
    if any("barcodes" in group and "indptr" in group for group in groups):
        return _cell_ranger("read_10x_h5")
    if "assays" in file and "cell.names" in file:
        return InputError(
            "It is a Seurat object, which only R reads. Export it there with SeuratDisk: "
            '`SaveH5Seurat(object, "screen.h5Seurat"); Convert("screen.h5Seurat", dest = "h5ad")`.'
        )
    return InputError(
        "It is HDF5, but not an .h5ad file of anndata 0.7 or later. "
        "Load it with scanpy and save it with `write_h5ad`."
    )


def _cell_ranger(reader: str) -> InputError:
    return InputError(
        "It is a count matrix as Cell Ranger writes it, which has no perturbation labels. Read it "
        f"with `scanpy.{reader}`, add each cell's guide or target gene as a column of `obs` (Cell "
        "Ranger has them as `feature_call` in crispr_analysis/protospacer_calls_per_cell.csv), "
        "and save it with `write_h5ad`."
    )
