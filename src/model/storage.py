"""A model as JSON: numbers and names alone, so that loading one runs no code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..files.writing import write_text
from ..shifts.moments import Moments
from ..shifts.span import Span
from .normalisation import Gene, Normalisation
from .recipe import Linear, Predictor

# A later version must still load every earlier one.
FORMAT, FORMAT_VERSION = "robid model", 1
PLAIN_FIELDS = ("is_score", "trained_on", "n_cells", "simulated", "settings", "version")
MOST_BYTES = 1 << 26


def require_free(path: Path) -> None:
    """Refuse a path that holds anything but an earlier model."""
    if path.exists() and _stored(path) is None:
        raise InputError(
            f"{path} exists, and is no robid model. It was left as it is. Choose another name."
        )


def save(fields: dict[str, Any], path: Path) -> None:
    predictor, scale, table = fields["predictor"], fields["normalisation"], fields["validation"]
    if not isinstance(predictor.base, Linear):
        raise InputError(
            "A model with a `base` of your own cannot be saved as JSON. Fit it without `base`, or "
            "keep it with `pickle` or `joblib.dump`, and then load only files that you trust."
        )
    require_free(path)
    landmarks = [[*gene, share] for gene, share in scale.landmarks.items()]
    parts = {name: vars(getattr(predictor, name)) for name in ("controls", "span", "base")}
    stored = {"format": FORMAT, "format_version": FORMAT_VERSION}
    stored |= {name: fields[name] for name in ("response", "genes", *PLAIN_FIELDS)}
    stored |= {
        "validation": table.astype(object).where(table.notna(), None).to_dict("list"),
        "predictor": vars(predictor) | parts,
        "normalisation": vars(scale) | {"landmarks": landmarks},
    }
    lines = (
        f" {json.dumps(key)}: {json.dumps(value, default=lambda array: array.tolist())}"
        for key, value in stored.items()
    )
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def load(path: Path) -> dict[str, Any]:
    """The fields of the `Model` in the file."""
    if (stored := _stored(path)) is None:
        problem = "is no whole robid model" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give a file that `Model.save` or `robid fit` wrote.")
    if stored.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path} has the format version {stored.get('format_version')}, and this release reads "
            f"{FORMAT_VERSION}. Upgrade robid."
        )
    try:
        genes, scale = [Gene(*gene) for gene in stored["genes"]], stored["normalisation"]
        landmarks = {Gene(*gene): float(share) for *gene, share in scale["landmarks"]}
        table = pd.DataFrame(stored["validation"])
        numbers = table.columns.drop(["kind", "method", "n_perturbations", "note"])
        return {name: stored[name] for name in PLAIN_FIELDS} | {
            "response": Gene(*stored["response"]),
            "genes": genes,
            "predictor": _predictor(stored["predictor"], len(genes)),
            "normalisation": Normalisation(scale["target_sum"], int(scale["n_genes"]), landmarks),
            "validation": table.astype(dict.fromkeys(numbers, float)),
        }
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Save the model again.") from error


def _stored(path: Path) -> dict[str, Any] | None:
    if not path.is_file() or path.stat().st_size > MOST_BYTES:
        return None
    try:
        stored = json.loads(path.read_bytes())
    except ValueError:
        return None
    return stored if isinstance(stored, dict) and stored.get("format") == FORMAT else None


def _predictor(stored: dict[str, Any], d: int) -> Predictor:
    def array(values: Any, *shape: int) -> Any:
        return np.asarray_chkfinite(values, float).reshape(shape)

    controls, span, base = stored["controls"], stored["span"], stored["base"]
    return Predictor(
        array(stored["centre"], d + 1),
        Moments(
            array(controls["n"]),
            array(controls["mean"], d + 1),
            array(controls["second"], d + 1, d + 1),
        ),
        array(stored["shifts"], -1, d),
        Span(
            array(span["frame"], d, d), np.asarray(int(span["rank"])), array(span["identified"], d)
        ),
        Linear(array(base["coef"], d), float(array(base["intercept"]))),
        float(stored["spread"]),
        float(stored["df"]),
    )
