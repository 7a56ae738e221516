"""The `labels` check: what was dropped, what matches no measured gene, and what is doubtful."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from functools import partial

from ...errors import advise_rename, dataset_key, listing
from ...settings.dataset import ReadOptions
from .. import Check
from ..read.genes import Genes, is_ensembl
from ..read.symbols import spell_out_ids
from .columns import LabelCandidate, LabelSearch
from .guide_patterns import hits
from .reading import Reading
from .words import LIKE_CONTROL, find_control_word, is_numbered

# Symbols that HGNC changed by the family, and those that a spreadsheet turns into dates.
RESPELLINGS = (
    (r"([A-Z]{4,})", r"\g<1>1"),
    (r"([A-Z]{4,})1", r"\1"),
    (r"H2AF([A-Z])", r"H2A\1"),
    (r"H2AF([A-Z])", r"H2A\g<1>1"),
    (r"H2A([A-Z])1?", r"H2AF\1"),
    (r"(MARCH)F(\d+)|(SEPT)IN(\d+)", r"\1\2\3\4"),
    (r"MARCH(\d+)|0?(\d+)MAR", r"MARCHF\1\2"),
    (r"SEPT(\d+)|0?(\d+)SEPT?", r"SEPTIN\1\2"),
    (r"0?(\d+)MAR", r"MARCH\1"),
    (r"0?(\d+)SEPT?", r"SEPT\1"),
)
MAX_NAMED = 20
_warning = partial(Check, "labels", "warning")


def check_labels(
    search: LabelSearch, chosen: LabelCandidate, columns: Mapping[str, int], by_id: Collection[str]
) -> list[Check]:
    """Return the warnings and notes on the labels, or one "ok" if there are none.

    `columns` has the matrix column of each gene that a label names, or −1 if it is unmeasured. The
    genes in `by_id` were looked up by their Ensembl id, so their symbols raise no doubt.
    """
    reading, genes = chosen.reading, search.genes
    unmeasured = sorted(gene for gene, column in columns.items() if column < 0)
    suspects = {
        gene for gene in unmeasured if LIKE_CONTROL.search(gene) and gene not in reading.renamed
    }
    rest = [gene for gene in unmeasured if gene not in suspects]
    checks = [
        *_check_controls(reading, suspects, search.options),
        *_check_hidden_pairs(reading, columns, genes),
        *_check_unmeasured(rest, {*by_id, *reading.renamed}, set(columns.values()), genes),
    ]
    if repeated := [g for g in sorted(columns) if g not in by_id and len(genes.find(g)) > 1]:
        second = {repeated[0]: genes.ids[genes.find(repeated[0])[1]]}
        checks.append(
            _warning(
                "These perturbed genes have more than one column, and the first was taken: "
                f"{listing(repeated)}. To take another, map the label to its id. For example, "
                f"{advise_rename(second)}."
            )
        )
    lost = Counter(chosen.column.codes[(chosen.codes < 0) & (chosen.column.codes >= 0)].tolist())
    cells = sorted((chosen.column.texts[code], n) for code, n in lost.items())
    if dropped := [f"{repr(text) if text else 'blank'} ({n:,})" for text, n in cells]:
        message = f"Cells without one assigned perturbation are dropped: {listing(dropped)}."
        checks.append(Check("labels", "note", message))
    return checks or [Check("labels", "ok", "Every label is a control or names measured genes.")]


def _check_controls(reading: Reading, suspects: set[str], options: ReadOptions) -> Iterator[Check]:
    """Yield findings if perturbations look like controls, or several kinds of control are pooled.

    `suspects` are the unmeasured genes whose names look like a control's.
    """
    if texts := [text for text, parts in reading.parts.items() if parts and {*parts} <= suspects]:
        given = options.control or ()
        chosen = given and not any(is_numbered(text, word) for text in texts for word in given)
        yield Check(
            "labels",
            "note" if chosen else "warning",
            f"These labels look like controls, but count as perturbations: "
            f"{listing(texts, MAX_NAMED)}. The controls are {listing(reading.controls)}. "
            f"Set {dataset_key('control')} to the list of all true controls.",
        )
    words = {find_control_word(text): text for text in reversed(reading.controls)}
    kinds = {_classify_control(word): text for word, text in words.items() if word}
    if len(kinds) > 1 and options.control is None:
        yield _warning(
            f"Several kinds of label were pooled as controls: {listing(sorted(kinds.values()))}. "
            "If one means something else, such as no guide, list only the true controls as "
            f"{dataset_key('control')}."
        )


def _check_hidden_pairs(
    reading: Reading, columns: Mapping[str, int], genes: Genes
) -> Iterator[Check]:
    """Yield a warning if labels that were read as one gene's guide also name a second gene.

    For example, A_B_vector7 may perturb both A and B, and not be a guide of A.
    """
    partners = {}
    for guide, gene in reading.guides.items():
        for word in re.split(r"[_ :]", guide.replace(gene, " ", 1)):
            is_gene = word in columns or (len(word) > 2 and word.isupper() and genes.find(word))
            if is_gene and word != gene and not {*genes.find(word)} & {*genes.find(gene)}:
                partners[guide] = word
    # A word that most guides have belongs to their pattern, even if a gene is called so.
    uses = Counter(partners.values())
    pairs = {
        guide: f"{reading.guides[guide]}+{word}"
        for guide, word in partners.items()
        if word in columns or 2 * uses[word] <= len(reading.guides)
    }
    if pairs:
        yield _warning(
            f"These labels are read as one gene's guide, yet name a second gene: {listing(pairs)}. "
            f"If they are pairs, {advise_rename(dict(list(pairs.items())[:MAX_NAMED]))}."
        )


def _classify_control(word: str) -> str:
    """Return the kind of control that a word means, so that "nt" and "nontargeting" are
    one kind.
    """
    if word.startswith(("no", "nt")):
        return "nt"
    return "control" if word.startswith("c") else word[:3]


def _check_unmeasured(
    names: list[str], settled: set[str], targeted: set[int], genes: Genes
) -> Iterator[Check]:
    """Yield a warning for the names that probably mean a measured gene, and a note for the rest.

    `names` match no measured gene. Nothing is guessed for those that an id or `rename` has
    `settled`, and the genes in the columns `targeted` are not suggested by spelling, since they
    have a label.
    """
    untargeted = {
        _strip_signs(symbol): symbol
        for column, symbol in enumerate(genes.symbols)
        if column not in targeted
    }
    guesses = {name: _guess_gene(name, untargeted, genes) for name in names if name not in settled}
    likely = {name: symbol for name, symbol in guesses.items() if symbol}
    if likely:
        named = listing(
            (f"{name} (close to {symbol})" for name, symbol in likely.items()), MAX_NAMED
        )
        yield _warning(
            f"These labels match no measured gene, but probably mean one: {named}. Map each to "
            f"its gene with {dataset_key('rename')}, or to itself if it is right as it stands."
        )
    if rest := [name for name in names if name not in likely]:
        shown = [spell_out_ids(_append_close_genes(name, untargeted)) for name in rest[:MAX_NAMED]]
        shown += rest[MAX_NAMED:]
        yield Check(
            "labels",
            "note",
            "These labels are taken as perturbations of unmeasured genes: "
            f"{listing(shown, MAX_NAMED)}. If one is a measured gene under another name, map it "
            f"with {dataset_key('rename')}.",
        )


def _strip_signs(name: str) -> str:
    """Return the name in capitals, with only its letters and digits."""
    return re.sub(r"[\W_]", "", name).upper()


def _guess_gene(name: str, untargeted: Mapping[str, str], genes: Genes) -> str | None:
    """Return the measured gene that a name very likely means, or None.

    That is an older or newer spelling, or a gene within the name, but never a mere neighbour in a
    family. `untargeted` has the symbols that no label names, by their `_strip_signs`.
    """
    letters = _strip_signs(name)
    respelt = [re.sub(f"^(?:{old})$", new, letters) for old, new in RESPELLINGS]
    for spelling in (letters, *respelt):
        if untargeted.get(spelling):
            return untargeted[spelling]
    if re.fullmatch(r"[A-Z0-9][A-Za-z0-9]*([-.][A-Z][A-Za-z0-9]*)*", name):  # a symbol itself
        return None
    return max((hit.gene for hit in hits(name, genes)), key=len, default=None)


def _append_close_genes(name: str, untargeted: Mapping[str, str]) -> str:
    """Return the name for a message, followed by up to two measured genes that are
    spelt like it.
    """
    letters = _strip_signs(name)
    alike = [other for other in untargeted if other[:2] == letters[:2] and not is_ensembl(name)]
    close = [untargeted[match] for match in get_close_matches(letters, alike, n=2, cutoff=0.75)]
    return f"{name} (close to {' or '.join(close)})" if close else name
