"""Users' text, reduced so that it can be compared."""

import re
import unicodedata
from functools import lru_cache

_DASHES = re.compile("[\N{HYPHEN}-\N{HORIZONTAL BAR}\N{MINUS SIGN}]")


def comparable(name: str) -> str:
    """Reduce a name or an ID, so that letter case, spacing and Unicode form do not tell two apart."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Reduce a heading or a person's name to its lower-case letters and digits."""
    return re.sub(r"[\W_]+", "", comparable(text))


@lru_cache(maxsize=4096)
def keyword(text: str) -> str:
    """Reduce a coded value to its lower-case letters, digits and signs: 'ENE (-)' is never 'ENE'."""
    bare = re.sub(r"[\s_.,;:/()\[\]]+", "", _DASHES.sub("-", comparable(text)))
    return re.sub(r"(?<=[a-z])-(?=[a-z])", "", bare)  # a hyphen between words is no sign
