"""Scans grouped by how they were acquired. Each function maps a group's label to a mask, and omits empty groups."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

NOT_RECORDED = "Not recorded"


def thickness_groups(thickness_mm: Sequence[float | None]) -> dict[str, np.ndarray]:
    """Group scans at 2.5 and 3 mm, the two thicknesses that made up most of the paper's cohort."""
    # Rounded, since a spacing worked out from slice positions is seldom exact.
    values = np.round(np.array(thickness_mm, dtype=float), 2)
    groups = {
        "Under 2.5 mm": values < 2.5,
        "2.5 to under 3 mm": (values >= 2.5) & (values < 3),
        "3 mm or more": values >= 3,
        NOT_RECORDED: np.isnan(values),
    }
    return {name: members for name, members in groups.items() if members.any()}


def maker_groups(makers: Sequence[str | None]) -> dict[str, np.ndarray]:
    """Group scans by maker, largest first. 'SIEMENS' and 'Siemens Healthineers' are one, in its commonest spelling."""
    names = [(maker or "").strip() for maker in makers]
    first_words = np.array([re.split(r"[\s_,.]", name.casefold())[0] or name for name in names], dtype=str)
    groups = {}
    for word, _ in sorted(Counter(first_words.tolist()).items(), key=lambda pair: (not pair[0], -pair[1], pair[0])):
        members = first_words == word
        spelling = Counter(names[place] for place in np.flatnonzero(members)).most_common(1)[0][0]
        groups[spelling or NOT_RECORDED] = members
    return groups
