"""One self-contained HTML page: the answer, then a section from each analysis."""

import base64
import platform
import re
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

import jinja2

from ..analyses import each
from ..analyses.shared.result_tables import ResultTables
from ..analyses.shared.section import Grid, Section
from ..analyses.summary import sentences
from .figures import caption, plots_of
from .headline import warnings_of
from .methods_text import paragraph, references

PACKAGES = ("robid", "snakemake", "numpy", "scipy", "scikit-learn", "pandas", "anndata", "scanpy")
FIRST_SCREEN_WORDS, FIRST_SCREEN_WARNINGS = 150, 4


def render_page(
    findings: ResultTables, images: Mapping[str, bytes], notices: Sequence[str] = ()
) -> str:
    """`images` has the content of the figures' files by name. `notices` join the warnings."""
    plots, about = plots_of(findings), findings.about
    sections = [found for found in (section(findings) for section in each("section")) if found]
    shown = {"summary", *(name for section in sections for name in section.figures)}
    sections += [
        Section(plots[name].title, figures=[name], folded=True)
        for name in plots
        if name not in shown
    ]
    sections.append(_screen(findings))

    answers, doubts = sentences(findings), [*notices, *warnings_of(findings)]
    targets = len(findings.table("tasks"))
    lead = (
        f"{targets} gene{'s, each' * (targets > 1)} predicted from {about.settings.predictors} "
        "others. A knock-down shifts the cells, and the shift is identifiable if training showed "
        "its direction."
    )
    used = " ".join([about.title, lead, *answers, *answers.values()])
    brief = _shortened(doubts, FIRST_SCREEN_WORDS - len(used.split()))
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html.j2").render(
        about=about,
        lead=lead,
        answers=answers,
        brief=brief,
        doubts=doubts if brief != doubts else [],
        sections=sections,
        figures={
            name: (
                plot.title,
                caption(findings, name),
                base64.b64encode(images[f"{name}.png"]).decode(),
            )
            for name, plot in plots.items()
        },
        methods=paragraph(findings),
        references=references(about),
        versions=_versions(),
    )


def _shortened(doubts: list[str], words: int) -> list[str]:
    """The warnings in so many words: whole, or by their first sentences, or only some of those."""
    firsts = [re.split(r"(?<=[.:]) ", doubt)[0].rstrip(":.") + "." for doubt in doubts]
    fewer = (
        [*firsts[:n], f"{len(doubts) - n} {'more ' * bool(n)}below."]
        for n in reversed(range(len(doubts)))
    )
    for version in (doubts, firsts, *fewer):
        length = sum(len(text.split()) + 1 for text in version)
        if length <= words and len(version) <= FIRST_SCREEN_WARNINGS:
            break
    return version


def _screen(findings: ResultTables) -> Section:
    checks, known = findings.optional("checks"), findings.optional("known_figures")
    grids = [
        Grid.of("Checks", checks[checks["level"] != "warning"] if len(checks) else checks),
        Grid.of("Cells and perturbations left after each step", findings.optional("preprocessing")),
        Grid.of("Known figures", known[known["outcome"] != "unknown"] if len(known) else known),
        Grid.of("Input files", findings.optional("inputs")),
    ]
    return Section("How the screen was read", findings.about.notes, grids=grids, folded=True)


def _versions() -> str:
    found = (next(iter(metadata.distributions(name=name)), None) for name in PACKAGES)
    known = (f"{name} {one.version}" for name, one in zip(PACKAGES, found, strict=True) if one)
    return ", ".join([f"Python {platform.python_version()}", *known])
