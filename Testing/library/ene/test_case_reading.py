from pathlib import PurePosixPath, PureWindowsPath

import pytest

from nodalstaging.ene.case_reading import scan_name


@pytest.mark.parametrize(
    ("folder", "series", "name"),
    [
        (PurePosixPath("/cases/Müller é"), None, "Müller é"),
        (PurePosixPath("/cases/0048213"), "3", "0048213, series 3"),
        (PurePosixPath("/cases/Stein"), None, "Stein"),
        (PurePosixPath("/cases/HN-07/DICOM"), None, "HN-07 - DICOM"),
        (PureWindowsPath(r"C:\cases\HN-07\ST000000\Series 3"), None, "HN-07 - ST000000 - Series 3"),
        (PurePosixPath("/cases/HN-07/1.2.840.113619.2"), None, "HN-07 - 1.2.840.113619.2"),
        (PureWindowsPath(r"D:\DICOM"), None, "DICOM"),
        (PureWindowsPath("D:\\"), None, "CT"),
    ],
)
def test_a_scan_is_named_by_the_folders_that_tell_patients_apart(folder, series, name):
    assert scan_name(folder, series) == name
