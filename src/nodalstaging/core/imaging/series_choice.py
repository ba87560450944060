"""The choice among a DICOM folder's series, in a form that a command and a panel can both show."""

from dataclasses import dataclass

from nodalstaging.core.errors import InputError


@dataclass(frozen=True)
class SeriesChoice:
    key: str  # what to pass as `series`: the series number, made unique within the folder
    modality: str
    description: str
    plane: str  # axial, coronal or sagittal
    slices: int
    slice_thickness_mm: float | None

    @property
    def label(self) -> str:
        thickness = f" of {self.slice_thickness_mm:g} mm" if self.slice_thickness_mm else ""
        description = f' "{self.description}"' if self.description else ""
        return f"{self.key}: {self.modality}{description}, {self.slices} {self.plane} slices{thickness}"


class SeveralSeriesError(InputError):
    """Read again with `series` set to the key of one of `choices`."""

    def __init__(self, *problems: str, choices: tuple[SeriesChoice, ...] = ()) -> None:
        super().__init__(*problems)
        self.choices = choices
