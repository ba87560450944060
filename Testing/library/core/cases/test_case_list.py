"""One list serves screening, evaluation and studies, and means the same in each."""

import unicodedata

import pytest

from nodalstaging.core.cases.case_list import CaseRow, read_case_list
from nodalstaging.core.cases.node_choice import pick_nodes, read_listed_contours
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.notices import showing_notices
from nodalstaging.study.outcome import load_results
from nodalstaging.study.protocol import Target
from nodalstaging.study.record import Study
from support.labelled import write_labelled_scans
from support.lung import rows_of
from support.study import ball, tiny_scan, write_sheet

HEADINGS = {"patient": "MRN", "mask": "Segmentation", "label": "Pathology", "extent_mm": "ENE extent (mm)"}


def listed(tmp_path, text, required=("id",), optional=("patient", "pathology", "extent_mm", "certain")):
    (tmp_path / "list.csv").write_text(text, encoding="utf-8")
    return read_case_list(tmp_path / "list.csv", required, optional)


def test_one_list_goes_unchanged_through_cohort_evaluate_and_study_create(cli, tmp_path, narrow_model):
    rows = write_labelled_scans(tmp_path, 4)
    del rows[0]  # this scan's other contour is then no node
    for number, row in enumerate(rows):
        row |= {"id": row["ct"][:-5], "certainty": "uncertain" if number == 1 else "certain", "patient_ene": "unknown"}
        row |= {"extent_mm": ">1" if row["label"] == "ene" else "", "remark": "none"}
    table = write_sheet(
        tmp_path / "list.csv", [{HEADINGS.get(key, key): cell for key, cell in row.items()} for row in rows]
    )
    people = "--readers", "R1", "--coordinator", "C"
    outcomes = [
        cli("cohort", table, "--model", narrow_model, "--out", tmp_path / "out.csv"),
        cli("model", "evaluate", table, "--model", narrow_model, "--repeats", 0, "--json"),
        cli("study", "create", tmp_path / "study", "--cases", table, "--model", narrow_model, *people),
    ]
    for outcome in outcomes:
        assert outcome.code == 0, outcome.err
        assert "'MRN' as patient" in outcome.err
        assert "'remark'" in outcome.err

    wanted = [(row["id"], row["node"]) for row in rows]
    assert [(row["id"], row["name"]) for row in rows_of(tmp_path / "out.csv")] == wanted
    assert (outcomes[1].json["nodes"], outcomes[1].json["patients"], outcomes[1].json["ene"]) == (6, 4, 2)
    assert "uncertain correlation with pathology: 1" in outcomes[1].err
    truths = {
        (case.id, c.name): case.truth_of(c) for case in Study(tmp_path / "study").cases.values() for c in case.contours
    }
    assert sorted(truths) == wanted
    assert (truths["ct1", "A"].certain, truths["ct1", "B"].extent_text) == (False, ">1")

    assert cli("study", "freeze", tmp_path / "study").code == 0
    results = load_results(tmp_path / "study")
    assert sum(node.is_positive(Target.OVER_1_MM) for node in results.nodes) == 2


def test_the_same_patient_is_known_in_any_case_or_unicode_form_and_never_by_a_cases_id(tmp_path):
    decomposed = unicodedata.normalize("NFD", "MÜLLER")
    rows = listed(tmp_path, f"id,Subject ID\na,AB12\nb,ab12\nc,1\n1,\nd,Müller\ne,{decomposed}\nf,\n")
    assert [row.patient_label for row in rows] == ["AB12", "AB12", "1", "case 1", "Müller", "Müller", "f"]


def test_without_ids_each_case_is_named_after_its_patient(tmp_path):
    assert [row.id for row in listed(tmp_path, "patient\nA\nB\n")] == ["A", "B"]


@pytest.mark.parametrize(
    ("headings", "message"),
    [
        ("MRN,Subject ID", "could be 'patient': 'MRN' and 'Subject ID'"),
        ("x,ENE extent (cm)", "'ENE extent \\(cm\\)' may or may not mean 'extent_mm'"),
        ("x,Uncertain", "'Uncertain' may or may not mean 'certain'"),
    ],
)
def test_an_ambiguous_heading_is_refused_by_name(tmp_path, headings, message):
    with pytest.raises(InputError, match=message):
        listed(tmp_path, f"id,{headings}\n1,2,3\n")


def test_a_number_picks_by_label_value_unless_a_name_ends_in_it_too():
    mask = tiny_scan(0)
    nodes = [Node("GTVp", mask, 1), Node("Left", mask, 2), Node("Node 1", mask, 3)]
    assert [node.name for node in pick_nodes(nodes, ["node 1", "2"])] == ["Left", "Node 1"]
    with pytest.raises(InputError, match='could be any of "GTVp", "Node 1"'):
        pick_nodes(nodes, ["1"])


def test_a_row_names_a_plain_mask_but_never_renames_a_named_segment(tmp_path):
    scan = tiny_scan(0)
    for file, name in (("plain.nrrd", "GTVn"), ("named.seg.nrrd", "GTVp")):
        write_nodes([ball(scan, (0, 0, 0), 6, "GTVp")], tmp_path / file)
        ((node,),) = read_listed_contours([CaseRow(mask=tmp_path / file, node="GTVn")], scan).values()
        assert node.name == name


@pytest.mark.parametrize(("text", "assumptions"), [("id,patient\nA,1\n", 0), ("id,patient,pathology\nA,1,ENE\n", 2)])
def test_an_assumption_about_pathology_is_told_only_of_a_list_that_has_some(tmp_path, text, assumptions):
    notices = []
    with showing_notices(notices.append):
        listed(tmp_path, text)
    assert sum("has no column" in notice for notice in notices) == assumptions
