"""Learn how a column spells its guides and pairs, from the labels that contain a measured gene.

If sgRPL5_1 and sgKARS1_2 contain measured genes, then sgWT1_1 is a guide of WT1, measured or not. A
"piece" is a label, or one of the perturbations that a label joins with a sign such as +. A "shape"
is a pair of regular expressions, for the text before a gene and the text after it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from functools import cache, partial
from itertools import product
from typing import NamedTuple

from ..read.genes import Genes
from .words import LIKE_CONTROL, find_control_word

# A plus between other signs is a strand, and a comma before a transcript continues a list.
JOINS = re.compile(r"(?<=[^\W_]|\))\s*\+\s*(?=[^\W_])|\s*(?:[|;&/]|,(?!ENS[A-Z]*T\d)|__| and )\s*")
GUIDE_NUMBER = re.compile(r"(sg|g|guide|s?gRNA)?\d{1,2}|[ACGT]{12,}")
# These also occur within the name of one guide or gene.
WEAK_JOINS = re.compile(r"[_ ]x[_ ]|[_ :.-]")
STARTS = re.compile(r"[\W_]+|(?<![A-Za-z0-9])(?i:s?grna|guide|sg|sh|si|g)\d*|[a-z](?=[A-Z])")
ENDS = re.compile(r"(?=[\W_]|(?i:sg|g|s?grna|guide)\d+(?![A-Za-z]))|(?<=[A-Z\d])(?=[a-z])")
RELATED_GENE = re.compile(r"[-.](AS|IT|OT|DT|PS)\d*(?![a-z])|orf\d", re.I)
PLAIN_PREFIX = re.compile(r"|sg(RNA)?[-_]?")
PLAIN_SUFFIX = re.compile(r"|_\d+|[-_. ](sg|g|guide|s?gRNA)[-_]?\d+|_[-+]_\d.*")
TOKENS = re.compile(r"[ACGTacgt]{12,}|\d+|(?<=_)[-+](?=_)|[A-Za-z]+|.")
SYMBOL = r"[A-Za-z0-9][A-Za-z0-9.@-]*"
PARTNER = r"(?!S?[GP]\d)[A-Z][A-Za-z0-9.-]+"
LOCUS = re.compile(r"chr(\d+|[XYM])(?![a-z])", re.I)
DRUG = re.compile(r"inhibit|agonist|antibod|blocker|degrader|(?<![a-z])anti[-_ ]", re.I)
MAX_PATTERNS = 12
MAX_LABEL_LENGTH = 120
FEW_LABELS = 1000  # above which a few labels such as A-B are read-through genes, and no pairs

Shape = tuple[str, str]
BARE: Shape = ("", "")  # a gene with nothing around it


class GeneMatch(NamedTuple):
    """A measured gene found within a text, with the text before it and after it."""

    before: str
    gene: str
    after: str

    def shape(self) -> Shape:
        """Return regular expressions for the text around the gene, with any number or sequence."""
        return _to_pattern(self.before), _to_pattern(self.after)

    def fields(self) -> Shape:
        """Return looser expressions than `shape`, which fix only the separators between fields."""
        return _to_field_pattern(self.before, -1), _to_field_pattern(self.after, 0)


def split_label(text: str) -> list[str]:
    """Split a label at the signs that can only join two perturbations, such as + and |.

    A sign before a guide's number or sequence does not split.
    """
    pieces = []
    start = 0
    for sign in JOINS.finditer(text):
        if not GUIDE_NUMBER.fullmatch(JOINS.split(text[sign.end() :], maxsplit=1)[0]):
            pieces.append(text[start : sign.start()])
            start = sign.end()
    return [piece for piece in (*pieces, text[start:]) if piece] or [text]


class GuidePatterns:
    """The ways in which one column spells guides and pairs, learnt from its distinct pieces.

    `pairs` has the parts of each piece that is several perturbations, such as A_B.
    """

    def __init__(
        self, pieces: Collection[str], genes: Genes, is_control: Callable[[str], bool]
    ) -> None:
        self._genes = genes
        self._is_control = is_control
        self._pieces = set(pieces)
        self.hits = cache(partial(hits, genes=genes))
        self.pairs = self._find_pairs()
        singles = {part for piece in pieces for part in self.pairs.get(piece, [piece])}
        self._learn_shapes(sorted(piece for piece in singles if not is_control(piece)))

    def gene(self, piece: str) -> str:
        """Return the gene, measured or not, that a guide perturbs. Any other piece is returned as
        it is.
        """
        measured = bool(self._genes.find(piece))
        if not self._rank or (measured and not self._mostly_guides):
            return piece
        ranked = [
            (rank, -len(hit.gene), hit.gene)
            for hit in self.hits(piece)
            for rank in (self._rank.get(hit.shape()), self._rank.get(hit.fields()))
            if rank is not None
        ]
        if ranked:
            return min(ranked)[2]
        if measured or (LOCUS.match(piece) and not piece.isupper()):
            return piece
        tiers = self._tiers[:2] if LIKE_CONTROL.search(piece) else self._tiers
        for expressions in tiers:
            matches = (rule.fullmatch(piece) for rule in expressions)
            names = [match[1] for match in matches if match]
            if not self._mostly_guides:
                names = [name for name in names if name[0].isupper()]
            if names:
                return min(names, key=len)
        return piece

    def _learn_shapes(self, pieces: list[str]) -> None:
        """Store the shapes of guides that enough measured genes share, the commonest first.

        `_rank` orders the shapes around a measured gene. `_tiers` has the expressions that extract
        an unmeasured gene, from the strictest to the loosest.
        """
        guides = [piece for piece in pieces if self.hits(piece)]
        bare = sum(bool(self._genes.find(piece)) and not self.hits(piece) for piece in pieces)
        self._mostly_guides = len(guides) > bare
        strict: dict[Shape, set[str]] = defaultdict(set)
        loose: dict[Shape, set[str]] = defaultdict(set)
        plain = set()
        for hit in (hit for piece in guides for hit in self.hits(piece)):
            shape = hit.shape()
            strict[shape].add(hit.gene.upper())
            loose[hit.fields()].add(hit.gene.upper())
            is_plain = PLAIN_PREFIX.fullmatch(hit.before) and PLAIN_SUFFIX.fullmatch(hit.after)
            if is_plain and hit.gene[0].isupper():
                plain.add(shape)
        most = max(map(len, strict.values()), default=0)

        def is_convincing(shape: Shape, genes: int) -> bool:
            """Return whether so many genes in this shape show that it is that of guides."""
            if self._mostly_guides:
                return genes >= min(2, most)
            return shape in (("", r"\-\d+"), ("", r"\.\d+")) and genes >= max(2, bare / 4)

        exact = [s for s in strict if s in plain or is_convincing(s, len(strict[s]))]
        exact.sort(key=lambda shape: -len(strict[shape]))
        rough = [s for s in loose if self._mostly_guides and len(loose[s]) > 1 and s not in exact]
        rough.sort(key=lambda shape: -len(loose[shape]))
        self._rank = {s: (0, -len(strict[s])) for s in exact}
        self._rank |= {s: (1, -len(loose[s])) for s in rough}
        self._tiers = [
            [re.compile(f"{before}({name}){after}") for before, after in shapes[:MAX_PATTERNS]]
            for shapes, name in ((exact, SYMBOL), (exact, ".+"), (rough, SYMBOL))
        ]

    def _find_pairs(self) -> dict[str, list[str]]:
        """Return the parts of each piece that joins perturbations by a sign such as _ or -.

        Names hold these signs too. So a way of joining is learnt from the pieces whose parts are
        all known, and only then applied to the others.
        """
        undecided = [
            piece
            for piece in sorted(self._pieces)
            if len(piece) <= MAX_LABEL_LENGTH
            and WEAK_JOINS.search(piece)
            and not (self._genes.find(piece) or self._is_control(piece))
        ]
        splits = {piece: pair for piece in undecided if (pair := self._split_pair(piece))}
        styles = Counter((sign, shape) for sign, shape, _ in splits.values())
        if len(self._pieces) > max(FEW_LABELS, 20 * styles["-", BARE]):
            del styles["-", BARE]  # among so many genes these are read-throughs, like NME1-NME2
        pairs = {
            piece: parts for piece, (*style, parts) in splits.items() if tuple(style) in styles
        }
        for (sign, (before, after)), _ in styles.most_common(MAX_PATTERNS):
            if sign in "-." and (before, after) == BARE:
                continue
            half = f"({before}{PARTNER}{after})"
            rule = re.compile(half + re.escape(sign) + half)
            for piece in undecided:
                if piece not in pairs and (halves := rule.fullmatch(piece)):
                    pairs[piece] = list(halves.groups())
        return pairs

    def _split_pair(self, piece: str) -> tuple[str, Shape, list[str]] | None:
        """Return the joining sign, the parts' shape and the parts, or None if the piece
        is no pair.
        """
        signs = list(WEAK_JOINS.finditer(piece))
        for sign in dict.fromkeys(join[0] for join in signs):
            parts = piece.split(sign)
            if len(parts) > 2 and all(map(self._is_known, parts)):
                return sign, BARE, parts
        for join in signs:
            left = piece[: join.start()]
            right = piece[join.end() :]
            if left == right and left[:1].isalpha():
                return join[0], BARE, [left, right]
            if self._is_known(left) and self._is_known(right):
                same = set(self._genes.find(left)) & set(self._genes.find(right))
                return None if same else (join[0], BARE, [left, right])
        genes = {hit.gene for hit in self.hits(piece)}
        if len(genes) > 1 or (genes and LIKE_CONTROL.search(piece)):
            for join in signs:
                halves = [piece[: join.start()], piece[join.end() :]]
                shapes = [
                    {h.shape() for h in self.hits(half)}
                    for half in halves
                    if not find_control_word(half)
                ]
                if shapes and (shared := set.intersection(*shapes)):
                    return join[0], min(shared), halves
        return None

    def _is_known(self, name: str) -> bool:
        """Return whether a name is a control, a measured gene, or a piece of the column
        on its own.
        """
        is_piece = name in self._pieces and name[:1].isalpha() and len(name) > 1
        return (
            is_piece or self._is_control(name) or (len(name) > 1 and bool(self._genes.find(name)))
        )


def hits(text: str, genes: Genes) -> list[GeneMatch]:
    """Return the measured genes within a longer text that start and end where a name can.

    A drug that is named after a gene acts on its protein, and so is no guide of that gene.
    """
    if len(text) > MAX_LABEL_LENGTH or DRUG.search(text):
        return []
    starts = sorted({0, *(match.end() for match in STARTS.finditer(text))})
    ends = sorted({len(text), *(match.start() for match in ENDS.finditer(text))})
    return [
        GeneMatch(text[:start], text[start:end], text[end:])
        for start, end in product(starts, ends)
        if 1 < end - start < min(len(text), 25)
        and genes.find(text[start:end])
        and not RELATED_GENE.match(text, end)
    ]


def _to_pattern(text: str) -> str:
    """Return a regular expression for the text with any other number, sequence, letter
    or strand.
    """
    parts = []
    for match in TOKENS.finditer(text):
        token = match[0]
        if token.isdigit():
            parts.append(r"\d+")
        elif len(token) >= 12 and not token.upper().strip("ACGT"):
            parts.append("[ACGTacgt]+")
        elif token == text.lstrip("-_. ") and token in "abcdefABCDEF" and len(token) == 1:
            parts.append("[a-f]" if token.islower() else "[A-F]")
        elif text[max(match.start() - 1, 0) : match.end() + 1] in ("_+_", "_-_"):
            parts.append("[-+]")
        else:
            parts.append(re.escape(token))
    return "".join(parts)


def _to_field_pattern(text: str, beside_gene: int) -> str:
    """Return a regular expression for any text with the same separators between its fields.

    If the character at the index `beside_gene` is no separator, `_to_pattern` applies instead.
    """
    if not text or text[beside_gene] not in "_ :":
        return _to_pattern(text)
    return re.sub(r"[^_ :]+", "[^_ :]+", text)
