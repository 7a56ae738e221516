"""Recognise the words in a label that name no gene: controls, likely controls, and blanks."""

import re

# A control's word: `_SURE` counts anywhere in a label, and `_WORD` only as the whole label.
_SURE = (
    r"no[nt]?[-_ .]?target(?:ing|ed)?(?:[-_ .]?(?:control|ctrl))?"
    r"|neg(?:ative)?[-_ .]?(?:control|ctrl|ctl)s?|scrambled?|ntc"
)
_WORD = rf"{_SURE}|controls?|ctrl|nt|unperturbed|observational"
_NUMBER = r"(?:[-_ .#]*(?:sg|g|guide|s?grna)?[-_ .]?\d+)?(?:[-_ .]\d+)*(?:[-_ ][a-e])?"

CONTROL_WORDS = re.compile(_WORD, re.I)
_NUMBERED = re.compile(rf"(?:(?:sg|sh|g|s?grna)[-_ .]?)?({_WORD}){_NUMBER}", re.I)
_WITHIN = re.compile(rf"(?<![a-z])(?:sg)?(no[nt][-_ .]?targeting|(?:{_SURE})(?![a-z]))", re.I)
# Labels that are only suspected, and get a warning.
LIKE_CONTROL = re.compile(
    r"safe.?(harbou?r|target)|intergenic|no[nt]?.?(target|gen[ei]|essential|cutting)|control|scrambl"
    r"|(?<![a-z0-9])(sg)?(safe|ctrl|ctl|cntrl|ntc?|nc|neg(ative)?|scr|mock|empty|vehicle|dmso"
    r"|wt(?!1)|wild.?type|unperturbed|(no|one).?site|aavs1|rosa26|[em]?[gyrb]fp|lacz"
    r"|untreated|luc(iferase)?|random|dummy)(s?g?\d+)?(?![a-z0-9])",
    re.I,
)
# The ways in which files write a missing value.
BLANK = re.compile(r"|nan|none|null|<?na>?|#?n/a|[-*?.]", re.I)
# The heading of a column that marks the controls as true or false, such as is_control or ntc_flag.
_FLAG_ENDING = r"(?:[-_ .]?(?:flag|cell|guide|s?grna|status)s?)*"
CONTROL_FLAG = re.compile(rf"(?:is[-_ .]?)?(?:{_WORD}){_FLAG_ENDING}", re.I)
TRUE = re.compile(r"true|t|yes|y|1(\.0)?", re.I)
# Labels of cells with no guide or with several, which are dropped.
UNASSIGNED = re.compile(
    r"excluded|(un|not?[-_ .]?)(assigned|called|detected|determined|identified)|unknown|ambiguous"
    r"|(multiplet|doublet|negative)s?|multi(ple)?([-_ .]?(guide|s?grna|target)s?)?"
    r"|no[-_ .]?(guide|s?grna|call|assignment|feature)s?([-_ .](detected|assigned|called))?",
    re.I,
)


def find_control_word(text: str, anywhere: bool = False) -> str | None:
    """Return the word for a control in a label, such as "ntc" for `NTC_2`, or None if it has none.

    With `anywhere`, a word that can mean nothing else also counts in the middle of the text.
    """
    match = _NUMBERED.fullmatch(text) or (_WITHIN.search(text) if anywhere else None)
    return re.sub(r"[\W_]", "", match[1]).lower() if match else None


def is_numbered(text: str, word: str) -> bool:
    """Return whether the text is this word, with or without a guide's number, as in `sgNT_2`."""
    return re.fullmatch(rf"(?:sg)?{re.escape(word)}{_NUMBER}", text, re.I) is not None
