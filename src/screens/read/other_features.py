"""Tell the features that are no genes, such as antibodies, ATAC peaks and guides.

`anndata.concat` drops the column of feature types, so that a guide such as RPL5-1 stands among the
genes. Its name alone does not give it away, since NKX2-1 is a gene. The cells' labels do: a library
has guides for nearly every gene that it perturbs, and names them all in one pattern.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from ...settings.dataset import ReadOptions
from ..labels.columns import GUIDE_COLUMNS
from ..labels.guide_patterns import GeneMatch, GuidePatterns, Shape, hits, split_label
from ..labels.words import BLANK, LIKE_CONTROL, UNASSIGNED, find_control_word
from .features import find_gene_names, mask_other_types
from .genes import Genes, find_gene_keys, to_key
from .matrix import Array

OTHER_NAME = re.compile(
    r"(?i:total.?seq|hashtag|non.?targeting|(^|[-_.])(adt|hto|s?grna)\d*([-_.]|$))"
    r"|^sg[A-Z]|[-_.]sg\d+$|^CMO\d{3}$|[ACGT]{17}|(?i:^(guide[-_.]?|peak[-_.])\d+$)"
)
# An ATAC peak: a chromosome or scaffold, a start and an end, joined by any of the usual signs.
ATAC_PEAK = re.compile(
    r"((^|[-_:.|])chr[\dXYZWMIVU]\w*|^(X?\d\d?[LRAB]?|[XYZW]|MT?|[IVX]+|[A-Z]{2}_?\d{6}\.\d+))"
    r"[-_:. ]\d+[-_:. ]+\d+|:\d[\d,]*-\d|[-_:.]\d{4,}[-_:.]\d{4,}$",
    re.IGNORECASE,
)
# What follows the gene in a guide's name. Other letters continue a symbol, as in Rpl13a.
GUIDE_SUFFIX = re.compile(r"[\W_]|(s?g|s?grna|guide)\d", re.IGNORECASE)
# What anndata and R append to the second column of a repeated symbol.
MADE_UNIQUE = ("-1", ".1")


def mask_other_features(
    var: pd.DataFrame, labels: Mapping[str, Collection[str]], options: ReadOptions
) -> Array:
    """Return a mask of the features that are no genes, judged by their type or else by their name.

    `labels` has the distinct texts of each column of `obs`. The settings `metadata_columns` and
    `gene_columns` overrule the judgement.
    """
    names = var.index.map(str)
    other, untyped = mask_other_types(var)
    other |= untyped & [bool(OTHER_NAME.search(name) or ATAC_PEAK.search(name)) for name in names]
    if untyped.any():
        symbols = pd.Index(find_gene_names(var, None, set().union(*labels.values()))[1])
        other |= untyped & symbols.isin(_find_guides(set(symbols[~other]), labels, options))
    other |= names.isin(options.metadata_columns)
    return np.asarray(other & ~names.isin(options.gene_columns))


def _find_guides(
    features: set[str], labels: Mapping[str, Collection[str]], options: ReadOptions
) -> set[str]:
    """Return the features that are guides, because they are named as this screen's guides are.

    Each column of `labels` is tried as the one that shows how they are named.
    """
    genes = Genes(tuple(features), tuple(features))
    holders = {name: found for name in features if (found := _find_genes_in(name, genes))}
    singles = {column: _split_labels(texts) for column, texts in labels.items()}
    guides = _find_guides_with_opaque_names(features, singles, options)
    for of_column in singles.values() if holders else ():
        called = of_column & features
        if patterns := _learn_patterns_of_labels(called, holders):
            guides |= called
        if patterns := patterns or _learn_patterns_of_targets(of_column, holders, genes):
            guides |= _find_guides_in_patterns(patterns, of_column, features - guides)
    return guides


def _split_labels(texts: Collection[str]) -> set[str]:
    """Return the single guides or genes in these labels, some of which may join several.

    Words for a blank or unassigned cell are left out.
    """
    singles = {single for text in texts for single in split_label(text)}
    return {text for text in singles if not (BLANK.fullmatch(text) or UNASSIGNED.fullmatch(text))}


def _find_genes_in(name: str, genes: Genes) -> list[GeneMatch]:
    """Return the genes that occur in a name as a perturbed gene does in its guide's name.

    ATM is found in gATM and in ATM_2, but not in GATM.
    """
    return [
        hit
        for hit in hits(name, genes)
        if not (hit.before.isalpha() and hit.before[0].isupper())
        and (hit.before or GUIDE_SUFFIX.match(hit.after))
    ]


def _learn_patterns_of_labels(
    called: set[str], holders: Mapping[str, list[GeneMatch]]
) -> set[Shape]:
    """Return the naming patterns of the features that a column of `obs` uses as labels.

    `called` are those features, and `holders` gives the genes within each feature's name. The
    result is empty unless most of `called` look like guides or controls.
    """
    longest = (max(holders[name], key=lambda hit: len(hit.gene)) for name in called & set(holders))
    patterns = {hit.fields() for hit in longest}  # RPS10-NUDT3_1 is no guide of RPS10
    fits = _compile_patterns(patterns).fullmatch
    fitting = [name for name in called if name in holders or find_control_word(name) or fits(name)]
    return patterns if 2 * len(fitting) > len(called) else set()


def _learn_patterns_of_targets(
    labels: set[str], holders: Mapping[str, list[GeneMatch]], genes: Genes
) -> set[Shape]:
    """Return the naming patterns that give a feature for most of the genes that the labels name.

    `holders` gives the genes within each feature's name. A pattern needs at least two genes, since
    TBCE-1 alone may be a second column of TBCE.
    """
    targets = find_gene_keys(labels) & set(map(to_key, set(genes.symbols) - set(holders)))
    covered = defaultdict(set)
    for hit in (hit for found in holders.values() for hit in found if to_key(hit.gene) in targets):
        covered[hit.fields()].add(to_key(hit.gene))
    return {pattern for pattern, found in covered.items() if len(found) > max(len(targets) / 2, 1)}


def _find_guides_in_patterns(
    patterns: set[Shape], labels: set[str], features: set[str]
) -> set[str]:
    """Return the features named in one of these patterns after a gene, label or control."""
    genes = Genes(tuple(features), tuple(features))
    fits = _compile_patterns(patterns).fullmatch
    reader = GuidePatterns(labels, genes, lambda text: find_control_word(text) is not None)
    targets = {reader.gene(label) for label in labels}
    known = Genes((*genes.ids, *targets), (*genes.symbols, *targets))

    def is_second_column(hit: GeneMatch) -> bool:
        """Return whether a name such as TBCE-1 is only a repeated symbol, made unique."""
        is_alone = hit.after in MADE_UNIQUE and not genes.find(f"{hit.gene}-2")
        return is_alone and not hit.before and hit.gene not in targets

    def is_guide(name: str) -> bool:
        if LIKE_CONTROL.search(name) and fits(name):
            return True
        if find_control_word(name, anywhere=True):
            return name.upper() != "CTRL"  # CTRL is also the symbol of a gene
        found = _find_genes_in(name, known)
        return any(hit.fields() in patterns and not is_second_column(hit) for hit in found)

    return set(filter(is_guide, features))


def _compile_patterns(patterns: set[Shape]) -> re.Pattern[str]:
    """Return one regular expression that matches any name in any of the patterns."""
    return re.compile("|".join(f"{before}.+{after}" for before, after in patterns))


def _find_guides_with_opaque_names(
    features: set[str], labels: Mapping[str, set[str]], options: ReadOptions
) -> set[str]:
    """Return the features that are guides, though their names say nothing, as in "oligo7".

    A column of guides gives its labels as a whole, if all of them are features and none is a
    perturbed gene. Labels that `OTHER_NAME` recognises anyway are set aside first. Another column,
    or `rename`, must name a feature as perturbed. Otherwise the result is empty, because some files
    have the perturbed genes themselves in a column called `guide`.
    """
    of_guides = [name for name in labels if GUIDE_COLUMNS.fullmatch(name) or name == options.guide]
    targets = {label for name in labels if name not in of_guides for label in labels[name]}
    if isinstance(options.rename, dict):
        targets |= set(options.rename.values())
    if targets.isdisjoint(features):
        return set()
    guides: set[str] = set()
    for name in of_guides:
        called = {label for label in labels[name] if not OTHER_NAME.search(label)}
        if called <= features and called.isdisjoint(targets):
            guides |= called
    return guides
