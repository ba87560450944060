import pytest
import SimpleITK as sitk

from nodalstaging.core.cases.sameness import file_stamps


@pytest.mark.parametrize(("name", "compressed"), [("ct.mhd", False), ("ct.mhd", True), ("ct.nhdr", False)])
def test_a_header_changes_with_the_file_of_voxels_that_it_names(tmp_path, name, compressed):
    sitk.WriteImage(sitk.Image([4, 4, 4], sitk.sitkInt16), tmp_path / name, compressed)
    (data,) = set(tmp_path.iterdir()) - {tmp_path / name}
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(data.name, "other name.bin"))
    data = data.rename(tmp_path / "other name.bin")
    before = file_stamps(tmp_path / name)
    (tmp_path / "results.csv").write_text("unrelated")
    assert file_stamps(tmp_path / name) == before
    data.write_bytes(data.read_bytes() + b"1")
    assert file_stamps(tmp_path / name) != before


def test_one_dicom_slice_changes_with_the_other_slices(tmp_path):
    for name in ("1", "2"):
        (tmp_path / name).write_bytes(bytes(128) + b"DICM")
    before = file_stamps(tmp_path / "1")
    (tmp_path / "results.csv.progress").write_text("unrelated")
    assert file_stamps(tmp_path / "1") == before
    (tmp_path / "2").write_bytes(bytes(128) + b"DICM and more")
    assert file_stamps(tmp_path / "1") != before


def test_a_dicomdir_and_a_folder_of_masks_change_with_any_file_that_they_stand_for(tmp_path):
    (tmp_path / "series").mkdir()
    (tmp_path / "DICOMDIR").touch()
    (tmp_path / "LN.mhd").write_text("ElementDataFile = LN.raw\n")
    for path, file in ((tmp_path / "DICOMDIR", tmp_path / "series" / "IM1"), (tmp_path, tmp_path / "LN.raw")):
        file.write_bytes(bytes(128) + b"DICM" * (file.name == "IM1"))
        before = file_stamps(path)
        file.write_bytes(file.read_bytes() + b"more")
        assert file_stamps(path) != before
