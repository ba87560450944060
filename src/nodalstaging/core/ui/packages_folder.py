"""Where the add-on packages and imported models are kept."""

import os
import sys
from pathlib import Path

import qt
import slicer

FOLDER_VARIABLE = "NODALSTAGING_PACKAGES"


def data_folder() -> Path:
    """Name our folder in the user's own data, since a hospital's Slicer is often read-only."""
    return Path(qt.QStandardPaths.writableLocation(qt.QStandardPaths.GenericDataLocation), "NodalStaging")


def packages_folder() -> Path:
    """Name the add-on packages' folder. Each Slicer version has one, as they must fit the packages it bundles."""
    parent = Path(os.environ.get(FOLDER_VARIABLE) or data_folder())
    version = f"{slicer.app.majorVersion}.{slicer.app.minorVersion}"
    return parent / f"slicer-{version}-{sys.implementation.cache_tag}"
