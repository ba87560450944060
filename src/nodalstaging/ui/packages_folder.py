"""Where the add-on packages are kept."""

import os
import sys
from pathlib import Path

import qt
import slicer

FOLDER_VARIABLE = "NODALSTAGING_PACKAGES"


def packages_folder() -> Path:
    """In the user's own data, since a hospital's Slicer is often read-only; one for each Slicer version."""
    if chosen := os.environ.get(FOLDER_VARIABLE):
        return Path(chosen)
    data = Path(qt.QStandardPaths.writableLocation(qt.QStandardPaths.GenericDataLocation))
    version = f"{slicer.app.majorVersion}.{slicer.app.minorVersion}"
    return data / "NodalStaging" / f"slicer-{version}-{sys.implementation.cache_tag}"
