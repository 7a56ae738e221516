"""Reword texts in a dataset's own `terms`, such as "sensors" for "genes"."""

import re
from collections.abc import Mapping

# Code, and a name in quotes. An apostrophe after a letter opens none.
VERBATIM = r"`[^`]*`|(?<!\w)'[^']*'(?!\w)"
# A word is whole unless it is part of a compound, a flag, a path or a file's name.
START, END = r"(?<![\w/.-])", r"(?![\w/-]|\.\w)"


def worded(text: str, terms: Mapping[str, str]) -> str:
    """Return the text with the words in `terms` replaced, keeping plural, capital and article.

    Code in backticks and names in quotes stay as they are.
    """
    if not terms:
        return text
    terms = {old.lower(): new for old, new in terms.items()}

    def replaced(match: re.Match[str]) -> str:
        if match["term"] is None:
            return match[0]
        new = terms[match["term"].lower()] + match["plural"]
        if article := match["article"]:
            new = f"{article[0]}{'n' if new[0] in 'aeiou' else ''} {new}"
        return new[0].upper() + new[1:] if match[0][0].isupper() else new

    words = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
    term = f"{START}(?P<article>an? )?(?P<term>{words})(?P<plural>s?){END}"
    return re.sub(f"{VERBATIM}|{term}", replaced, text, flags=re.I)
