"""Entries in Slicer's Sample Data module that make their case here, with no download."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer

_CATEGORY = "NodalStaging"


def register_sample(name: str, module_name: str, load: Callable[[], object]) -> None:
    """Add an entry that opens the module and calls `load`. Its picture is the module's icon."""

    def open_and_load(_source: Any) -> None:
        slicer.util.selectModule(module_name)
        load()

    def register() -> None:
        if not hasattr(slicer.modules, "sampledata"):
            return
        import SampleData

        icon = Path(slicer.util.modulePath(module_name)).parent / "Resources" / "Icons" / f"{module_name}.svg"
        SampleData.SampleDataLogic.registerCustomSampleDataSource(
            category=_CATEGORY,
            sampleName=name,
            uris=[],
            fileNames=[],
            thumbnailFileName=str(icon),
            customDownloader=open_and_load,
        )

    slicer.app.connect("startupCompleted()", register)
