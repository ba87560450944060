"""Names for what a lung case adds to the scene.

Slicer saves each node to a file of its name. With one name for every patient, two scenes in one folder would share a
PET or a hilum, and the earlier one would reopen with the later patient's.
"""

import re
import secrets


def with_tag(name: str) -> str:
    """Add a few random characters to a name."""
    return f"{name} ({secrets.token_hex(3)})"


def without_tag(name: str) -> str:
    """Give the name as the reader knows it."""
    return re.sub(r" \([0-9a-f]{6}\)$", "", name)
