"""One self-contained HTML page for a panel."""

import base64
import platform
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ..analyses import each
from ..analyses.findings import KIND_TITLES, REGIME_TITLES, SELECTION_TITLES, Findings
from ..study.choice import SELECTIONS
from ..study.groups import MAIN_REGIMES
from . import page_tables as tables
from . import sentences

PACKAGES = ("robid", "snakemake", "numpy", "scipy", "scikit-learn", "pandas", "anndata", "scanpy")


def render_page(results: Findings, images: Mapping[str, bytes], notices: Sequence[str] = ()) -> str:
    """`images` has the content of the figures' files by name."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html.j2").render(_content(results, images), notices=notices)


def _content(results: Findings, images: Mapping[str, bytes]) -> dict[str, Any]:
    settings = results.about.settings
    n_targets = len(results.table("tasks"))
    other_regimes = [regime for regime in REGIME_TITLES if regime not in MAIN_REGIMES]
    return {
        "results": results,
        "selection": SELECTION_TITLES[results.selection],
        "n_targets": n_targets,
        "n_sampled": min(n_targets, settings.sample_targets),
        "settings": settings,
        "unranked": sentences.unranked(results),
        "differing": list(results.table("known_figures", outcome="differs")["figure"]),
        "verdicts": [
            {
                "title": title,
                "leaders": sentences.leaders(results, kind),
                "claims": [
                    (claim["verdict"], claim["statement"], sentences.verdict(claim))
                    for _, claim in results.table("claims", kind=kind).iterrows()
                ],
            }
            for kind, title in KIND_TITLES.items()
        ],
        "coverage": sentences.coverage(results),
        "figures": [
            (plot.title, plot.caption, base64.b64encode(images[f"{name}.png"]).decode())
            for own in each("FIGURES")
            for name, plot in own.items()
        ],
        "rankings": tables.rankings(results, results.ranking, MAIN_REGIMES),
        "more_rankings": {
            "Shifts too small to detect, and draws without a span": tables.rankings(
                results, results.ranking, other_regimes
            ),
            **{
                f"With {SELECTION_TITLES[rule]}": tables.rankings(
                    results, results.table("rankings_by_selection", selection=rule), MAIN_REGIMES
                )
                for rule in SELECTIONS
                if rule != results.selection
            },
            "With the methods that use extra knowledge (†)": tables.rankings(
                results, results.table("rankings_informed"), MAIN_REGIMES
            ),
        },
        "selection_tables": [
            tables.verdicts_by_selection(results),
            tables.chosen_settings(results),
        ],
        "by_target": tables.by_target(results),
        "filtered": [
            tables.plain(
                "Cells and perturbations left after each step", results.table("preprocessing")
            ),
            tables.plain("Comparison with known figures", results.table("known_figures")),
            tables.plain("Skipped tasks and draws", results.table("skipped")),
            tables.plain("Failed or skipped fits", results.table("failures")),
            tables.plain("Left out of the side studies", _side_study_gaps(results)),
        ],
        "statuses": tables.statuses(results),
        "inputs": tables.plain("Input files", results.table("inputs")),
        "versions": _versions(),
        "config": results.about.text,
    }


def _side_study_gaps(results: Findings) -> pd.DataFrame:
    coverage = results.table("coverage").rename(columns={"k": "level"}).assign(factor="k")
    rows = pd.concat(
        [table for table in (results.table("sensitivity"), coverage) if len(table)] or [coverage]
    )
    rows = rows[rows["note"].astype(str).str.match("unranked|no task")]
    return rows[["factor", "level", "method", "note"]].drop_duplicates()


def _versions() -> str:
    found = [f"Python {platform.python_version()}"]
    for name in PACKAGES:
        try:
            found.append(f"{name} {metadata.version(name)}")
        except metadata.PackageNotFoundError:  # a conda job has neither robid nor Snakemake
            continue
    return ", ".join(found)
