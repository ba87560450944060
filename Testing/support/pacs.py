"""Exports as a PACS writes them: several series for each patient, nested or all in one folder."""

import pydicom
from pydicom import uid

from support.dicom import save, slices_of
from support.study import tiny_scan

# The one to propose is neither the first, the thinnest nor the longest.
SERIES = (
    {"SeriesNumber": 2, "SeriesDescription": "Neck native"},
    {"SeriesNumber": 3, "SeriesDescription": "Neck bone", "ContrastBolusAgent": "Iohexol", "SliceThickness": 0.6},
    {"SeriesNumber": 4, "SeriesDescription": "Neck soft", "ContrastBolusAgent": "Iohexol"},
    {"SeriesNumber": 5, "SeriesDescription": "Chest", "ContrastBolusAgent": "Iohexol", "SliceThickness": 1},
)


def examination(seed, patient, series=SERIES, **values):
    """The datasets of each series of one visit. Series `n` holds `tiny_scan(100 * seed + n)`."""
    visit = {"PatientID": patient, "StudyInstanceUID": uid.generate_uid(), "StudyDate": f"202401{seed + 1:02}"}
    return [
        slices_of(tiny_scan(100 * seed + each["SeriesNumber"], (12, 24, 24)), **visit | each | values)
        for each in series
    ]


def save_nested(visit, folder):
    for number, datasets in enumerate(visit):
        save(datasets, folder / f"SE{number:06}")


def save_flat(visit, folder):
    save([dataset for datasets in visit for dataset in datasets], folder)


def examination_like(source, patient, shift_hu, series=SERIES):
    """A real series as another patient's several. `shift_hu` makes it a scan of its own."""
    study, visit = uid.generate_uid(), []
    for each in series:
        datasets, series_uid = [pydicom.dcmread(file) for file in sorted(source.iterdir())], uid.generate_uid()
        for dataset in datasets:
            dataset.update({"PatientID": patient, "StudyInstanceUID": study, "SeriesInstanceUID": series_uid, **each})
            dataset.SOPInstanceUID = uid.generate_uid()
            dataset.RescaleIntercept = shift_hu
        visit.append(datasets)
    return visit
