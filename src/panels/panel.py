"""Turn a panel's definition into genes, targets and candidate predictors."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

from ..errors import InputError, ScreenWarning, listing
from ..files.text import COMMENTED_OUT
from ..screens.normalise import get_recorded_total
from ..screens.read.genes import Genes, always_active, is_ensembl
from ..screens.read.symbols import spell_out_ids
from .entry import MAX_PANEL_GENES, PanelDefinition
from .gene_files import GeneFile
from .gene_names import describe_left_out, find_gene_ids
from .gene_tables import take_genes

if TYPE_CHECKING:  # most jobs need a Panel, and no reader of screens
    from ..screens.screen import Screen

RARELY_DETECTED = 0.5  # a share of the control cells
MIN_ALWAYS_ACTIVE_GENES = 5
MAX_AUTO_PANEL_GENES = 30


@dataclass(frozen=True)
class Panel:
    """The genes of one study, and the little that later stages need to know of its screen.

    `targets` are the ids of the genes to predict, and `candidates` of those that can be predictors.
    Both are sorted, so that the order of a definition never matters. `symbols` has each id's
    symbol, and `label_symbols` the same for perturbations whose labels are gene ids.
    `total` is what each cell's values add up to with their logs undone, if that is known.
    `notice` warns that the genes may be other than the panel's name or file suggests.
    """

    name: str
    symbols: dict[str, str]
    targets: list[str]
    candidates: list[str]
    notes: list[str]
    perturbed_in_screen: int
    label_symbols: dict[str, str]
    simulated: bool
    total: float | None
    notice: str = ""


def resolve_panel(entry: PanelDefinition, screen: "Screen") -> Panel:
    """Return the panel's genes in this screen, with notes on those that are of little use."""
    name = entry.name
    definition = entry.definition
    where = f"The panel {name!r}"
    genes = screen.genes
    measured = screen.measured
    named = [*definition.get("genes", ()), *definition.get("targets", ())]
    if scores := [name for name in named if name in screen.headings and not genes.find(name)]:
        raise InputError(
            f"{where} names {listing(scores)}, a column of obs, and a study predicts only genes. "
            f"To predict it, use `robid.fit_model(data, target={scores[0]!r}, exclude=GENES)`. "
            "GENES lists the genes that it was computed from, and is [] only if there are none."
        )
    notice = ""
    if entry.file:
        listed_symbols, notice = _take_from_file(entry.file, genes, where)
    elif "genes" in definition:
        listed_symbols = dict.fromkeys(find_gene_ids(definition["genes"], genes, where), "")
    elif (
        definition.get("rule") == "auto" and always_active(measured).sum() < MIN_ALWAYS_ACTIVE_GENES
    ):
        most_active, notice = _select_most_active(screen)
        listed_symbols = dict.fromkeys(most_active, "")
    else:
        listed_symbols = dict.fromkeys(_select_by_rule(definition, screen), "")
    targets = find_gene_ids(
        definition.get("targets", list(listed_symbols)), genes, f"{where}, under targets,"
    )
    predictors = find_gene_ids(
        definition.get("predictors", list(listed_symbols)), genes, f"{where}, under predictors,"
    )
    ids = sorted({*targets, *predictors})
    if len(ids) > MAX_PANEL_GENES:
        raise InputError(
            f"{where} has {len(ids):,} genes, and the limit is {MAX_PANEL_GENES:,}. "
            f"Use a smaller one, such as panel=most_expressed_{MAX_PANEL_GENES}."
        )
    # The data's own symbols go first. Where the data have none, the symbol is the id.
    symbols = {
        gene_id: (listed_symbols.get(gene_id) or gene_id) if symbol == gene_id else symbol
        for gene_id, symbol in measured["symbol"].loc[ids].items()
    }
    candidates = sorted(
        {gene_id for gene_id in predictors if measured["perturbed_cells"][gene_id] > 0}
    )
    notes = [str(note) for note in screen.about["notes"]]
    if rare := [
        symbols[gene_id]
        for gene_id in ids
        if measured["control_detected"][gene_id] < RARELY_DETECTED
    ]:
        notes.append(
            f"These genes are detected in fewer than {RARELY_DETECTED:.0%} of the controls, so a "
            f"change in them is hard to see: {listing(rare, 12)}."
        )
    if unperturbed := [symbols[gene_id] for gene_id in sorted(set(predictors) - set(candidates))]:
        notes.append(
            "These genes are never a predictor, because they have no perturbation of their own: "
            f"{listing(unperturbed, 12)}. `robid.fit_model` can use any gene as a predictor."
        )
    all_symbols = {**measured["symbol"], **symbols}
    label_symbols = {
        label: spelt for label in screen.labels if (spelt := spell_out_ids(label)) != label
    }
    label_symbols |= {
        label: label.replace(pooled, "+".join(all_symbols[gene] for gene in genes))
        for label, pooled, genes in zip(screen.labels, screen.pooled, screen.aims, strict=True)
        if genes and all(genes) and is_ensembl(pooled.split("+")[0])
    }
    perturbed = int(measured["perturbed"].sum())
    return Panel(
        name,
        symbols,
        sorted(set(targets)),
        candidates,
        notes,
        perturbed,
        label_symbols,
        screen.simulated,
        get_recorded_total(screen.about),
        notice,
    )


def _take_from_file(file: GeneFile, genes: Genes, where: str) -> tuple[dict[str, str], str]:
    """Return the file's symbol for each gene's id, and the warning that the results keep.

    That warning only counts the entries that were left out, since they may be private: a donor's
    name cannot be told from a mistyped gene. A `ScreenWarning` names them, and enters no result.
    """
    symbols, left_out = take_genes(file, genes, where)
    notices = []
    if left_out:
        warnings.warn(describe_left_out(left_out, genes, where), ScreenWarning, stacklevel=5)
        notices.append(
            f"{where} has {len(symbols):,} measured genes, and leaves out {len(left_out):,} "
            "more of its file's entries. A warning named them when the file was read, and the "
            "workflow keeps it in gather_panel.log."
        )
    with_hash = [row for row in chain(*file.sheets.values()) if COMMENTED_OUT.match(row[0])]
    marked = {c for c in chain(*with_hash) for i in genes.find(c) if genes.ids[i] in symbols}
    if 0 < len(marked) < len(symbols):  # where every row starts with #, those are ranks
        notices.append(
            f"{where} has {listing(sorted(marked))} from rows that start with #. To leave "
            "such a gene out, put a # directly before the gene."
        )
    if genes.find(file.description):
        notices.append(
            f"{file.description} is not in the panel, as it stands second in its set, where a .gmt "
            "or .gmx file has a description. If it is a member, put a field `na` before it."
        )
    return symbols, " ".join(notices)


def _select_by_rule(definition: Mapping[str, Any], screen: "Screen") -> list[str]:
    """Return the ids of the perturbed genes that a `rule` or `most_expressed` selects."""
    perturbed = screen.measured[screen.measured["perturbed"]]
    if "most_expressed" in definition:
        return list(perturbed["control_mean"].nlargest(definition["most_expressed"]).index)
    if definition["rule"] in ("always_active", "auto"):
        return list(perturbed.index[always_active(perturbed)])
    return list(perturbed.index)


def _select_most_active(screen: "Screen") -> tuple[list[str], str]:
    """Return the perturbed genes that are non-zero in the most controls, and a warning of that."""
    perturbed = screen.measured[screen.measured["perturbed"]]
    chosen = perturbed.nlargest(MAX_AUTO_PANEL_GENES, ["control_detected", "control_mean"])
    least = math.floor(round(100 * chosen["control_detected"].min(), 8))
    notice = (
        f"Too few perturbed genes are active in every control ({always_active(perturbed).sum()}), "
        f"where active means non-zero. So `panel: auto` took the {len(chosen)} that are active in "
        f"the most controls. Each is active in at least {least}% of them. "
        "The panel keeps the name always_active."
    )
    return list(chosen.index), notice
