"""One self-contained HTML page: the answer, then a section from each analysis."""

import base64
import platform
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ..analyses import PAGE_FIGURES, collect_definitions
from ..analyses.shared.result_tables import ResultTables
from ..analyses.shared.section import Grid, Section
from .answers import describe_gain, describe_study, write_answers
from .figures import find_plots, write_caption
from .headline import list_warnings
from .methods_text import explain_method, list_references, write_methods_paragraph

PACKAGES = ("robid", "snakemake", "numpy", "scipy", "scikit-learn", "pandas", "anndata", "scanpy")
SIMULATED_NOTICE = "These data are simulated. Nothing on this page is a finding about real cells."
INFORMED_NOTE = (
    "A method marked † is told something about the test cells, such as which gene was perturbed. "
    "That is an unfair advantage, so it is left out of the comparison above."
)
FURTHER_FIGURES = (
    "A run with `figures: {all: true}` also writes these, and in Python `results.figure(NAME)` "
    "draws any of them."
)


def render_page(
    results: ResultTables, images: Mapping[str, bytes], notices: Sequence[str] = ()
) -> str:
    """Return the HTML of a study's page.

    `images` has the content of the figures' files by file name. `notices` are further warnings,
    which are shown before the study's own.
    """
    metadata = results.about
    plots = find_plots(results)
    offered = [make_section(results) for make_section in collect_definitions("section")]
    sections = [section for section in offered if section is not None]
    sections = [_make_methods_section(results), *sections, _make_screen_section(results)]
    if others := {name: plot.title for name, plot in plots.items() if name not in PAGE_FIGURES}:
        grid = Grid("", ["Name", "Shows"], list(others.items()))
        sections.append(Section("Further figures", [FURTHER_FIGURES], grids=[grid], folded=True))
    figures = {
        name: (plot.title, write_caption(results, name), images[f"{name}.png"])
        for name, plot in plots.items()
        if name in PAGE_FIGURES
    }
    return fill_template(
        metadata.title,
        describe_study(results),
        write_answers(results),
        [_note_fixed_settings(section, results) for section in sections],
        figures,
        worded=metadata.worded,
        finding=describe_gain(results),
        brief=[*notices, *list_warnings(results)],
        doubts=[],
        simulated=SIMULATED_NOTICE if metadata.simulated else "",
        methods=write_methods_paragraph(results),
        references=list_references(metadata),
        settings=replace(metadata, notes=list(map(metadata.worded, metadata.notes))).text,
    )


def fill_template(
    title: str,
    lead: str,
    answers: Mapping[str, str],
    sections: Sequence[Section],
    figures: Mapping[str, tuple[str, str, bytes]],
    worded: Callable[[str], str] = str,
    finding: str = "",
    **parts: Any,
) -> str:
    """Return the HTML of a page with these answers, sections and figures.

    `figures` has each figure's title, caption and PNG by name, and the one called "summary" stands
    beside the answers. `worded` is applied to the texts. `finding` is the page's first sentence,
    and `parts` are the further variables that `page.html.j2` uses.
    """
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"worded": worded, "base64": lambda png: base64.b64encode(png).decode()}
    given = {"title": title, "lead": lead, "answers": answers, "sections": sections}
    template = templates.get_template("page.html.j2")
    return template.render(
        given, finding=finding, figures=figures, versions=_list_versions(), **parts
    )


def _note_fixed_settings(section: Section, results: ResultTables) -> Section:
    """Return the section, with "at the fixed settings" added to its title where that is needed.

    It is needed if the section shows the fixed settings while the study tunes its methods.
    """
    if section.at_fixed_settings and results.selection != "fixed":
        return replace(section, title=f"{section.title}, at the fixed settings")
    return section


def _make_methods_section(results: ResultTables) -> Section:
    """Return the section that says in one line what each method is."""
    metadata = results.about
    rows = [(method.label, explain_method(method, metadata)) for method in metadata.methods]
    mark = results.mark(metadata.uninformed_methods, data=False)
    if any(method.informed for method in metadata.methods):
        mark = f"{mark} {INFORMED_NOTE}".strip()
    grid = Grid("", ["Method", "What it does"], rows)
    return Section("The methods", [mark] if mark else [], grids=[grid])


def _make_screen_section(results: ResultTables) -> Section:
    """Return the section on how the screen was read: its checks, filters and input files."""

    def leave_out(name: str, column: str, value: str) -> pd.DataFrame:
        """Return a table, if it is there, without the rows that have `value` in `column`."""
        table = results.table_or_empty(name)
        return table if table.empty else table[table[column] != value]

    steps = results.table_or_empty("preprocessing")
    grids = [
        Grid.of("Checks", leave_out("checks", "level", "warning")),
        Grid.of("Cells and perturbations left after each step", steps),
        Grid.of("Known figures", leave_out("known_figures", "outcome", "unknown")),
        Grid.of("Input files", results.table_or_empty("inputs")),
    ]
    return Section("How the screen was read", results.about.notes, grids=grids, folded=True)


def _list_versions() -> str:
    """Return the versions of Python and of the main installed packages, as one line of text."""
    versions = [f"Python {platform.python_version()}"]
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            versions.append(f"{name} {version(name)}")
    return ", ".join(versions)
