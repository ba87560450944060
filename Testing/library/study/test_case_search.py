import shutil

import numpy as np
import pydicom
import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.study.case_search import find_again, find_scans, search_folder
from nodalstaging.study.case_table import study_home
from nodalstaging.study.creation import create_study
from nodalstaging.study.found_scans import rows_to_add
from nodalstaging.study.growth import add_cases
from nodalstaging.study.jobs import exclude_case
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.record import Study
from nodalstaging.study.voxels import load_scan
from support.dicom import save, structure_set
from support.pacs import SERIES, examination, save_flat, save_nested
from support.study import ball, tiny_scan, write_sheet


@pytest.fixture
def study(tmp_path):
    create_study(tmp_path / "study", [], Protocol("Trial"), ["R1"], "Coordinator")
    return tmp_path / "study"


def add(study, scans):
    return add_cases(study, rows_to_add(scans, []), "Coordinator", keep_unread=True)


def holds(study, case_id, seed):
    stored = load_scan(study, Study(study).case_named(case_id).code)
    return np.array_equal(stored.voxels, tiny_scan(seed, (12, 24, 24)).voxels)


@pytest.mark.parametrize("layout", ["flat", "nested"])
def test_each_visit_of_an_export_enters_the_study_with_the_proposed_or_the_chosen_series(study, tmp_path, layout):
    for seed, patient in enumerate(("007", "007", "12")):
        if layout == "flat":
            save_flat(examination(seed, patient), tmp_path / "export")
        else:
            save_nested(examination(seed, patient), tmp_path / f"export/DICOM/PA{patient}/ST{seed}")
    scans = find_scans(study, tmp_path / "export")
    assert [(scan.id, scan.patient, len(scan.offered), scan.problem) for scan in scans] == [
        ("007 20240101", "007", 4, ""),
        ("007 20240102", "007", 4, ""),
        ("12", "12", 4, ""),
    ]
    scans[2].choose_series(next(series for series in scans[2].offered if "native" in series.label))
    scans[2].practice = True
    assert add(study, scans) == 3
    assert [holds(study, scan.id, seed) for scan, seed in zip(scans, (4, 104, 202), strict=True)] == [True] * 3
    home = study_home(study)
    assert home.counts == "2 scans of 1 patient, with 0 nodes. Besides these: 1 for practice."
    assert "Neck soft" in home.cases[0].series
    assert not any(scan.wanted for scan in find_scans(study, tmp_path / "export")), "they are in the study already"


def test_a_bad_folder_is_a_row_of_its_own_and_the_others_are_taken(tmp_path):
    for seed, name in enumerate(("good", "cut short")):
        save_nested(examination(seed, name, SERIES[2:3]), tmp_path / name)
    save_nested(examination(2, "mr", SERIES[:1], Modality="MR"), tmp_path / "mr")
    shutil.copytree(tmp_path / "good", tmp_path / "good again")
    (tmp_path / "good/thumbnails").mkdir()
    (tmp_path / "empty").mkdir()
    (tmp_path / "zipped").mkdir()
    (tmp_path / "zipped/scan.zip").write_bytes(b"PK" * 100)
    cut = tmp_path / "cut short/SE000000/IM3"
    cut.write_bytes(cut.read_bytes()[:200])
    found = {scan.id: scan for scan in search_folder(tmp_path)}
    assert [name for name, scan in found.items() if scan.wanted] == ["good"]
    words = {"cut short": "damaged", "empty": "is empty", "good again": "copy", "mr": "no CT", "zipped": "archive"}
    assert set(found) == {"good", *words}
    assert [name for name, word in words.items() if word not in found[name].problem] == []


@pytest.mark.parametrize("anonymous", ["", "Anonymous", "ANON", "000000"])
def test_scans_that_share_an_anonymisers_id_are_not_one_patient(tmp_path, anonymous):
    for seed in range(2):
        save_flat(examination(seed, anonymous, SERIES[:1]), tmp_path)
    rows = rows_to_add(search_folder(tmp_path), [])
    assert len({row.id for row in rows}) == len({row.patient_label for row in rows}) == 2


def test_the_nodes_of_a_structure_set_come_with_their_scan(study, tmp_path):
    (slices,) = examination(0, "RT", SERIES[:1])
    save(slices, tmp_path / "export")
    square = [[(x, y, z) for x, y in ((-4, -4), (4, -4), (4, 4), (-4, 4))] for z in (-1.25, 1.25, 3.75)]
    structures = structure_set({"Spinal cord": square, "GTVn1": square}, tmp_path / "export/RS")
    rewritten = pydicom.dcmread(structures)
    rewritten.update({"PatientID": "RT", "StudyInstanceUID": slices[0].StudyInstanceUID})
    rewritten.save_as(structures)
    add(study, find_scans(study, tmp_path / "export"))
    assert [contour.name for contour in Study(study).case_named("RT").contours] == ["GTVn1"]


def test_image_files_are_found_at_any_depth_with_their_masks(study, tmp_path):
    for seed, place in enumerate(("site 1/a", "site 2/a")):
        (tmp_path / "export" / place).parent.mkdir(parents=True)
        write_volume(scan := tiny_scan(seed), tmp_path / f"export/{place}.nrrd")
        write_nodes([ball(scan, (0, 0, 0), 5)], tmp_path / f"export/{place}.seg.nrrd")
    add(study, find_scans(study, tmp_path / "export"))
    assert [(line.id, line.nodes, line.patient) for line in study_home(study).cases] == [("a", 1, ""), ("a (2)", 1, "")]


def test_a_list_gets_its_series_proposed_and_a_missing_scan_can_be_found(study, tmp_path):
    for seed in range(2):
        save_nested(examination(seed, "x"), tmp_path / f"scan {seed}")
    rows = [{"id": "A", "ct": "scan 0", "hpv": "no"}, {"id": "B", "ct": "moved", "hpv": "yes"}]
    first, second = find_scans(study, write_sheet(tmp_path / "cases.csv", rows))
    assert (first.wanted, second.wanted, "does not exist" in second.problem) == (True, False, True)
    add(study, [first, *find_again(second.described(), tmp_path / "scan 1")])
    assert holds(study, "A", 4)
    assert holds(study, "B", 104)
    assert Study(study).case_named("B").hpv is True


def test_two_scans_cannot_take_one_name(tmp_path):
    for seed in range(2):
        save_flat(examination(seed, str(seed + 1), SERIES[:1]), tmp_path)
    scans = search_folder(tmp_path)
    scans[0].id, scans[1].id = "Same", "same "
    with pytest.raises(InputError, match="Two cases would be named"):
        rows_to_add(scans, [])


@pytest.mark.parametrize("name", ["A first", "Z last"])
@pytest.mark.parametrize("lost_bytes", [100, 24 * 24 * 2 + 12])  # within the pixels, and just before them
def test_a_cut_copy_of_a_slice_is_named_and_the_whole_one_is_taken(study, tmp_path, name, lost_bytes):
    save_nested(examination(0, "x", SERIES[2:3]), tmp_path / "export/x")
    whole = tmp_path / "export/x/SE000000/IM3"
    whole.with_name(name).write_bytes(whole.read_bytes()[:-lost_bytes])
    (scan,) = find_scans(study, tmp_path / "export")
    assert (scan.wanted, scan.note) == (True, f"Cut short, and left out for a whole copy: {name}.")
    add(study, [scan])
    assert holds(study, "x", 4)


def test_a_cut_slice_with_no_copy_is_named_and_its_series_is_not_taken(study, tmp_path):
    save_nested(examination(0, "x", SERIES[2:3]), tmp_path / "export/x")
    cut = tmp_path / "export/x/SE000000/IM3"
    cut.write_bytes(cut.read_bytes()[:-100])
    (scan,) = find_scans(study, tmp_path / "export")
    assert "IM3" in scan.note
    assert (add(study, [scan]), list(Study(study).unread_cases)) == (0, ["x"])


def test_a_wrong_series_is_changed_by_excluding_the_case_and_adding_it_again(study, tmp_path):
    save_nested(examination(0, "007"), tmp_path / "export/007")
    add(study, find_scans(study, tmp_path / "export"))
    for number, seed in (("2", 2), ("4", 4)):
        exclude_case(study, Study(study).case_named("007").code, True, "Coordinator", "Wrong series")
        (scan,) = find_scans(study, tmp_path / "export")
        assert (scan.wanted, "another series" in scan.problem) == (False, True)
        scan.choose_series(next(series for series in scan.offered if series.label.startswith(number)))
        scan.wanted = True
        assert add(study, [scan]) == 1
        assert holds(study, "007", seed)
    lines = [(line.id, line.patient, line.excluded) for line in study_home(study).cases]
    assert lines == [("007 (replaced)", "007", True), ("007 (replaced 2)", "007", True), ("007", "007", False)]
