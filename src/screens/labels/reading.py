"""Say what each distinct label of a column means: a control, one or more genes, or nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ...settings.dataset import ReadOptions
from .. import CONTROL
from ..read.covariates import NO_VALUE
from ..read.genes import Genes, to_key
from .guide_patterns import JOINS, GuidePatterns, split_label
from .words import BLANK, CONTROL_WORDS, UNASSIGNED, find_control_word, is_numbered

Parts = tuple[str, ...]


@dataclass(frozen=True)
class Reading:
    """The meaning of each distinct label of a column.

    `parts` has each label's genes, sorted: an empty tuple for a control, and None for a label whose
    cells are dropped. `guides` maps guides to their genes, `renamed` holds the genes that came from
    `rename`, and `unused` the entries of `control` that match no label.
    """

    parts: dict[str, Parts | None]
    guides: dict[str, str]
    renamed: frozenset[str]
    unused: tuple[str, ...]

    @property
    def controls(self) -> list[str]:
        """The labels that mean a control, sorted."""
        return sorted(text for text, parts in self.parts.items() if parts == ())


def join_genes(parts: Parts | None) -> str:
    """Return the name of the perturbation of these genes, such as A+B, or "" if it is dropped."""
    if parts is None:
        return ""
    if parts == (CONTROL,):
        return f"{CONTROL} (not the reference)"
    return "+".join(parts) or CONTROL


def read_labels(texts: Iterable[str], genes: Genes, options: ReadOptions) -> Reading:
    """Return which of these labels are controls, which are dropped, and the genes of the others."""
    reader = _Reader(sorted(set(texts)), genes, options)
    names_of = {text: reader.read_label(pieces) for text, pieces in reader.pieces.items()}
    written = {part for text in names_of for part in map(str.strip, text.split("+"))}
    all_names = {name for names in names_of.values() for name in names or ()}
    spelt = _unify_names(all_names, written, genes)
    parts = {
        text: None if names is None else tuple(sorted({spelt[name] for name in names}))
        for text, names in names_of.items()
    }
    renamed = frozenset(spelt[name] for name in reader.renamed & all_names)
    unused = tuple(word for word in options.control or () if word not in reader.used)
    return Reading(parts, reader.guides, renamed, unused)


class _Reader:
    """Interprets the labels of one column, and notes on the way what `Reading` reports.

    `pieces` has each label split at signs such as +. `given` is the user's `control`, and `stems`
    those of its entries that may stand for numbered labels, as NT does for NT_1.
    """

    def __init__(self, texts: list[str], genes: Genes, options: ReadOptions) -> None:
        if isinstance(options.rename, str):
            raise TypeError("`rename` is still a path; pass the settings through `with_renames`")
        self.genes = genes
        self.given = options.control
        self.rename = {to_key(old): new for old, new in options.rename.items()} | options.rename
        self.pieces = {text: self._split(text) for text in texts}
        all_pieces = {piece for pieces in self.pieces.values() for piece in pieces}
        self.stems = [word for word in self.given or () if word not in all_pieces]
        self.not_controls = self._find_genes_like_controls(all_pieces)
        self.used: set[str] = set()
        self.guides: dict[str, str] = {}
        self.renamed: set[str] = set()
        # A gene that `rename` knows shows a pattern as well as a measured one does.
        old = tuple(
            name for name in options.rename if name not in all_pieces and not genes.find(name)
        )
        known = Genes(genes.ids + old, genes.symbols + old) if old else genes
        assigned = [p for p in all_pieces if not (BLANK.fullmatch(p) or UNASSIGNED.fullmatch(p))]
        self.patterns = GuidePatterns(assigned, known, self._is_control)

    def _split(self, text: str) -> list[str]:
        """Split a label into its perturbations, unless the whole is a gene, blank or named by the
        user.
        """
        named = text in (self.given or ()) or self._new_name(text) is not None
        if named or BLANK.fullmatch(text) or self.genes.find(text):
            return [text]
        # Guides that are called g1 and g2 look like the numbers of guides.
        listed = JOINS.split(text) if self.rename else []
        return listed if listed and all(map(self._new_name, listed)) else split_label(text)

    def _new_name(self, text: str) -> str | None:
        """Return what `rename` maps this text to, or None if it has no entry for it."""
        return self.rename.get(text, self.rename.get(to_key(text))) if self.rename else None

    def _find_genes_like_controls(self, pieces: Collection[str]) -> set[str]:
        """Return the pieces that look like a control but mean a gene.

        CTRL is a gene too, and is taken as one if the controls have another word.
        """
        words = {
            piece: word for piece in pieces if (word := find_control_word(piece, anywhere=True))
        }
        spelt = {*self.genes.symbols, "CTRL"}
        others = {word for piece, word in words.items() if piece not in spelt}
        return {
            piece
            for piece, word in words.items()
            if (others - {word} and (piece in spelt or (word == "ctrl" and "CTRL" in piece)))
            or (piece in spelt and not CONTROL_WORDS.fullmatch(piece))
        }

    def _is_control(self, text: str) -> bool:
        """Return whether a text means a control, and note which entries of `control` it matches."""
        if self.given is None:
            return text not in self.not_controls and find_control_word(text) is not None
        words = [text] if text in self.given else [w for w in self.stems if is_numbered(text, w)]
        if NO_VALUE in self.stems and BLANK.fullmatch(text):
            words.append(NO_VALUE)
        self.used.update(words)
        return bool(words)

    def read_label(self, pieces: list[str]) -> list[str] | None:
        """Return the genes of a label with these pieces: [] for a control, and None to drop it."""
        singles = []
        for piece in pieces:
            if self._is_claimed(piece):
                singles.append(piece)
            elif not BLANK.fullmatch(piece):
                singles += self.patterns.pairs.get(piece, [piece])
        meanings = [self._read_piece(piece) for piece in singles]
        if not meanings or None in meanings:
            return None
        return [name for names in meanings for name in names or ()]

    def _is_claimed(self, text: str) -> bool:
        """Return whether the text is a control or has an entry in `rename`, so no guessing is
        needed.
        """
        return self._new_name(text) is not None or self._is_control(text)

    def _read_piece(self, piece: str) -> list[str] | None:
        """Return the genes of one guide or gene: [] for a control, and None if it is unassigned."""
        if self._is_claimed(piece) or UNASSIGNED.fullmatch(piece):
            return self._apply_rename(piece)
        gene = self.patterns.gene(piece)
        named = self._is_claimed(gene) or self.genes.find(gene) or piece in self.not_controls
        if self.given is None and not named and find_control_word(piece, anywhere=True):
            return []
        if gene != piece:
            self.guides[piece] = gene
        if piece in self.not_controls and self._new_name(gene) is None:
            return [gene]
        return self._apply_rename(gene)

    def _apply_rename(self, name: str) -> list[str] | None:
        """Return the genes that a name means after `rename`: [] for a control, and None
        to drop it.
        """
        new = self._new_name(name)
        if new is None:
            if self._is_control(name):
                return []
            return None if UNASSIGNED.fullmatch(name) else [name]
        self.used.add(name)
        if not self._is_control(new) and (BLANK.fullmatch(new) or UNASSIGNED.fullmatch(new)):
            return None
        names = [
            part
            for part in split_label(new)
            if not self._is_control(part)
            and (not find_control_word(part, anywhere=True) or part in self.genes.symbols)
        ]
        self.renamed.update(names)
        return names


def _unify_names(names: Collection[str], written: Collection[str], genes: Genes) -> dict[str, str]:
    """Map each name to one spelling that all names of the same gene share.

    A gene that the labels spell in only one way keeps that spelling, since names seed the draws.
    `written` are the names that stand in the labels as they are, and not within a guide's name.
    """
    groups: dict[int | str, list[str]] = defaultdict(list)
    for name in sorted(names):
        column = genes.first(name)
        groups[column if column >= 0 else to_key(name).replace(".", "-")].append(name)
    capitals = 2 * sum(map(str.isupper, genes.symbols)) > len(genes.symbols)
    spelt: dict[str, str] = {}
    for gene, group in groups.items():
        symbol = ""
        choices = group
        if isinstance(gene, int):
            symbol = genes.symbols[gene]
            settled = len(group) == 1 and group[0] in written and "." not in group[0]
            if not settled and any(to_key(name) == to_key(symbol) for name in group):
                choices = [symbol, *group]
        best = min(choices, key=lambda n: ("." in n, n != symbol, n.isupper() != capitals))
        spelt |= dict.fromkeys(group, best)
    return spelt
