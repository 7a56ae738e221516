"""The study for use from Python. Nothing here writes a file or needs Snakemake."""

import warnings
from numbers import Integral
from pathlib import Path
from typing import Any

from anndata import AnnData
from joblib import cpu_count

from .analyses.shared.metadata import StudyMetadata
from .call import Input, LibraryCall, require_dataset_keys, warn_of_checks
from .errors import InputError, ScreenWarning
from .in_memory import run_stages
from .methods.user_code import load_user_code
from .pipeline import gather_panel
from .report.headline import list_study_warnings
from .results import Results
from .screens.preprocess import preprocess_in_memory
from .screens.screen_tables import screen_tables
from .settings.changes import describe_inputs
from .settings.methods import resolve_methods
from .settings.study import StudySettings
from .tables import encode_table

MAX_DEFAULT_CORES = 8  # that are taken unasked


def load_screen(data: Input, **settings: Any) -> AnnData:
    """Read, check, filter and log-normalise a screen.

    Parameters
    ----------
    data
        An AnnData (dense, sparse, backed or a view), a MuData, a DataFrame with one row for each
        cell, the path of a file, or "demo" for a simulated screen. It is never changed.
    **settings
        Any key of an entry under `datasets` in the config, such as `label="gene"`, `control="NT"`
        or `min_cells=50`. What is not given is detected. `dataset="k562"` takes the settings of
        that catalogue entry.

    Returns
    -------
    AnnData
        A new one in the layout of `screen.h5ad`: log-normalised values of the perturbed genes,
        with each cell's label in `obs["perturbation"]`. `uns["robid"]["history"]` has the tables
        `checks` and `labels`.

    Warns
    -----
    ScreenWarning
        For each doubt that the checks have.
    """
    require_dataset_keys(settings)
    call = LibraryCall.from_arguments(data, settings)
    screen = preprocess_in_memory(*call.prepare_request())
    warn_of_checks(screen.uns["robid"]["history"]["checks"], call.dataset.terms, adjust=())
    return screen


def run_study(data: Input, *, cores: int | None = None, **settings: Any) -> Results:
    """Rank regression methods on one panel of one screen.

    Parameters
    ----------
    data
        What `load_screen` takes, or what it returned. It is never changed.
    cores
        How many processes share a large study; by default one for each core, up to 8. They are used
        only on Linux, and only if all methods are built in. No result depends on them.
    **settings
        Any key of the config or of an entry under `datasets`, such as `predictors=3`, `seed=0` or
        `label="gene"`. Beyond what the config allows:

        - `panel` may be a list of genes, or a dict such as `{"genes": …, "targets": …}`.
        - `methods` may hold scikit-learn regressors, functions `fit(training, **settings)` that
          return coefficients, and functions that make a regressor. Give them names with a dict,
          as in `{"forest": RandomForestRegressor()}`, or as a list's item `("forest", …)`.
          A function that is named `fit_adapted`, or needs a second argument `test`, gets each test
          shift's moments of X there, and is marked † for that extra knowledge.

    Returns
    -------
    Results
        The same tables as the workflow writes.

    Examples
    --------
    >>> results = run_study("demo", methods=["ols", "rob_id"])
    >>> results.rankings, results.figure("curves")
    """
    if not (cores is None or (isinstance(cores, Integral) and cores >= 1)):
        raise InputError(f"cores must be a whole number from 1, or None, not {cores!r}.")
    call = LibraryCall.from_arguments(data, settings)
    config = call.config
    entry = call.panel()
    configured = resolve_methods(config, Path(), call.objects)
    methods = [load_user_code(method) for method in configured]
    screen, open_its_source = call.screen()
    tables = screen_tables(screen, call.dataset.expected.to_dict())
    warn_of_checks(tables["checks"], call.dataset.terms, config.adjust)
    cells = gather_panel(screen, entry, open_its_source).in_memory()
    source = describe_inputs(config, configured, call.name, call.dataset, entry.definition)
    metadata = StudyMetadata.from_panel(
        call.name, cells.panel, config.part(StudySettings), methods, source
    )
    study = run_stages(metadata, cells, cores or min(cpu_count(), MAX_DEFAULT_CORES))
    files = study.files
    for name, table in tables.items():
        files[f"{name}.tsv"] = encode_table(f"{name}.tsv", table, screen.simulated)
    # As it would be read back: without the methods' code, which may not be picklable.
    results = Results(
        StudyMetadata.parse(study.about.text.encode()), files, call.input_files(entry)
    )
    for doubt in list_study_warnings(results):
        warnings.warn(results.about.worded(doubt), ScreenWarning, stacklevel=2)
    return results
