"""A model as JSON: numbers and names alone, so that loading one runs no code."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from ..errors import InputError
from ..files.ownership import require_own_output, write_output
from ..screens.read.symbols import with_symbols
from ..shifts.moments import Moments
from ..shifts.span import Span
from . import schema
from .normalisation import Normalisation
from .recipe import Linear, Predictor
from .scale_check import Level, ScaleCheck

if TYPE_CHECKING:
    from .model import Model

FORMAT = "robid model"
FORMAT_VERSION = 2  # a later release must still load every earlier one
PLAIN_FIELDS = (
    *("response", "signature", "genes", "is_score", "trained_on", "n_cells", "kept_candidates"),
    *("simulated", "version"),
)
MOST_BYTES = 1 << 26


def require_model_ending(path: Path) -> None:
    """Refuse a name whose ending promises another format than JSON."""
    if path.suffix.lower() not in (".json", ""):
        raise InputError(
            f"A model is written as JSON, which the ending of {path} does not say. Choose a name "
            "that ends in .json."
        )


def save(model: "Model", path: Path) -> None:
    predictor = model.predictor
    hits = model.hits
    if not isinstance(predictor.base, Linear):
        raise InputError(
            "A model with a `base` of your own cannot be saved as JSON. Fit it without `base`, or "
            "keep it with `pickle` or `joblib.dump`, and then load only files that you trust."
        )
    require_model_ending(path)
    require_own_output(path, inputs=())
    parts = {name: vars(getattr(predictor, name)) for name in ("controls", "span", "base")}
    stored = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        **{name: getattr(model, name) for name in (*PLAIN_FIELDS, "settings", "effect_intervals")},
        "validation": _columns(model.validation),
        "hits": None if hits is None else _columns(hits.filter(schema.Hits.model_fields)),
        "predictor": vars(predictor) | parts,
        "scale_check": vars(model.scale_check),
        "normalisation": asdict(model.normalisation),
    }
    lines = (
        f" {json.dumps(key)}: {json.dumps(value, default=lambda array: array.tolist())}"
        for key, value in stored.items()
    )
    write_output(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def load(path: Path) -> dict[str, Any]:
    """The fields of the `Model` in the file."""
    if (stored := _stored(path)) is None:
        problem = "is no whole robid model" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give a file that `Model.save` or `robid fit` wrote.")
    if (version := stored.get("format_version")) not in (1, FORMAT_VERSION):
        raise InputError(
            f"{path} has the format version {version}, and this release reads 1 and "
            f"{FORMAT_VERSION}. Upgrade robid."
        )
    try:
        saved = schema.SavedModel.model_validate(_upgraded(stored) if version == 1 else stored)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        reason = first.get("ctx", {}).get("error", first["msg"])
        problem = f"{place}: {reason}" if place else reason
        raise InputError(f"{path} is damaged ({problem}). Save the model again.") from None
    scale = saved.normalisation
    levels = tuple(Level(*level) for level in saved.scale_check.levels)
    validation = pd.DataFrame(dict(saved.validation))
    numbers = validation.columns.drop(["kind", "method", "n_perturbations", "note"])
    return {name: getattr(saved, name) for name in PLAIN_FIELDS} | {
        "settings": stored["settings"],
        "validation": validation.astype(dict.fromkeys(numbers, float)),
        "hits": saved.hits and with_symbols(pd.DataFrame(saved.hits.model_dump(exclude_none=True))),
        "predictor": _predictor(saved.predictor),
        "effect_intervals": saved.effect_intervals and np.array(saved.effect_intervals),
        "normalisation": Normalisation(
            scale.target_sum,
            scale.n_genes,
            scale.genes,
            scale.excluded,
            scale.depth,
            scale.rest_total,
        ),
        "scale_check": ScaleCheck(
            levels, saved.scale_check.zero_chances, saved.scale_check.response_zeros
        ),
    }


def _columns(table: pd.DataFrame) -> Any:
    return table.astype(object).where(table.notna(), None).to_dict("list")


def _stored(path: Path) -> dict[str, Any] | None:
    if not path.is_file() or path.stat().st_size > MOST_BYTES:
        return None
    try:
        stored = json.loads(path.read_bytes())
    except ValueError:
        return None
    return stored if isinstance(stored, dict) and stored.get("format") == FORMAT else None


def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """A model of format 1 is one that excludes no gene, and has no scale to check."""
    if isinstance(scale := stored.get("normalisation"), dict):
        stored = stored | {"normalisation": {"genes": [], "excluded": []} | scale}
    nothing = dict.fromkeys(("hits", "effect_intervals", "kept_candidates"))
    return {"signature": [], "scale_check": vars(ScaleCheck()), **nothing, **stored}


def _predictor(saved: schema.Predictor) -> Predictor:
    controls = saved.controls
    span = saved.span
    return Predictor(
        np.array(saved.centre),
        Moments(np.array(controls.n), np.array(controls.mean), np.array(controls.second)),
        np.reshape(saved.shifts, (-1, len(span.identified))),
        Span(np.array(span.frame), np.array(span.rank), np.array(span.identified)),
        Linear(np.array(saved.base.coef), saved.base.intercept),
        saved.spread,
        saved.df,
    )
