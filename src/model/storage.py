"""Save a model as JSON, and load it. The file holds only names and numbers, and never code."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError
from ..files.ownership import require_own_output, write_output
from .recipe import Linear
from .schema import FORMAT_1_DEFAULTS, CheckedFields, ModelFields

MODEL_FORMAT = "robid model"
MODEL_FORMAT_VERSION = 2  # a later release must still load every earlier one
MAX_MODEL_BYTES = 1 << 26
MODEL_ADAPTER: TypeAdapter[ModelFields] = TypeAdapter(CheckedFields)


def require_model_ending(path: Path) -> None:
    """Refuse a file name whose ending promises another format than JSON."""
    if path.suffix.lower() not in (".json", ""):
        raise InputError(
            f"A model is written as JSON, but the ending of {path} suggests another format. Choose "
            "a name that ends in .json."
        )


def save_model(model: ModelFields, path: Path) -> None:
    """Write the model as JSON, one field to a line. Only a file that robid wrote is replaced."""
    if not isinstance(model.predictor.base, Linear):
        raise InputError(
            "A model with a `base` of your own cannot be saved as JSON. Fit it without `base`, or "
            "keep it with `pickle` or `joblib.dump`, and then load only files that you trust."
        )
    require_model_ending(path)
    require_own_output(path, inputs=())
    header = {"format": MODEL_FORMAT, "format_version": MODEL_FORMAT_VERSION}
    lines = (
        f" {json.dumps(key)}: {json.dumps(value, default=lambda array: array.tolist())}"
        for key, value in (header | MODEL_ADAPTER.dump_python(model)).items()
    )
    write_output(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def load_model_fields(path: Path) -> ModelFields:
    """Return the checked fields of a saved model of any release, or say what is wrong with it."""
    saved = _read_json_object(path)
    if saved.pop("format", None) != MODEL_FORMAT:
        problem = "is not a complete robid model" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give a file that `Model.save` or `robid fit` wrote.")
    version = saved.pop("format_version", None)
    if type(version) is not int or version < 1:
        _refuse_damaged(path, f"format_version cannot be {version!r}")
    if version > MODEL_FORMAT_VERSION:
        raise InputError(
            f"{path} has the format version {version}, and this release reads those up to "
            f"{MODEL_FORMAT_VERSION}. Upgrade robid."
        )
    if version == 1:
        saved = FORMAT_1_DEFAULTS | saved
        if isinstance(scale := saved.get("normalisation"), dict):
            saved["normalisation"] = {"genes": (), "excluded": ()} | scale
    try:
        return MODEL_ADAPTER.validate_python(saved)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        reason = first.get("ctx", {}).get("error", first["msg"])
        if first["type"] == "unexpected_keyword_argument":  # pydantic's wording is for a call
            reason = "Extra inputs are not permitted"
        _refuse_damaged(path, f"{place}: {reason}" if place else reason)


def _refuse_damaged(path: Path, problem: str) -> NoReturn:
    """Raise the error for a saved model that no release can have written.

    It advises a new name, since robid refuses to replace a file that it did not write there.
    """
    raise InputError(
        f"{path} is damaged ({problem}). Copy it again, or fit the model again and save it under "
        "a new name."
    ) from None


def _read_json_object(path: Path) -> dict[str, Any]:
    """Return the file's JSON object, or an empty dict if it has none or is too big for a model."""
    saved = None
    if path.is_file() and path.stat().st_size <= MAX_MODEL_BYTES:
        with suppress(ValueError):
            saved = json.loads(path.read_bytes())
    return saved if isinstance(saved, dict) else {}
