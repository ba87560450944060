"""Users' names as file names that are safe on every system."""

import re
from collections.abc import Iterable

_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_LONGEST_STEM = 48  # four bytes a letter still leaves room for a suffix in a 255-byte name


def readable(text: str) -> str:
    """Decode a name that was not stored as UTF-8, which could be neither printed nor written, as Windows Latin."""
    stored = text.encode("utf-8", "surrogateescape")
    try:
        return stored.decode("utf-8")
    except UnicodeDecodeError:
        return stored.decode("cp1252", "replace")


def file_stems(names: Iterable[str]) -> list[str]:
    """One stem for each name; no two are equal, even where the file system ignores case."""
    stems: dict[str, str] = {}
    for name in names:
        base = re.sub(r"[^\w-]+", "_", name)[:_LONGEST_STEM].strip("_-") or "unnamed"
        if _WINDOWS_DEVICE.fullmatch(base):
            base += "_"
        stem, copy = base, 1
        while stem.casefold() in stems:
            copy += 1
            stem = f"{base}_{copy}"
        stems[stem.casefold()] = stem
    return list(stems.values())
