import pytest

from nodalstaging.core.cases.pathology import NodeTruth, Pathology, parse_extent, parse_pathology
from nodalstaging.core.errors import InputError

SPELLINGS = {
    Pathology.BENIGN: ["Benign", "metastasis (-)", "Metastasis −", "no metastasis", "NM-"],
    Pathology.METASTATIC: ["metastatic", "Metastasis (+)", "metastatic, no ENE", "metastatic ENE-", "NM"],
    Pathology.ENE: ["ENE", "ene+", "ENE (+)", "ECE", "ENE-positive", "Extranodal extension", "metastatic with ENE"],
}


@pytest.mark.parametrize("pathology", SPELLINGS)
def test_a_pathology_is_read_with_its_sign(pathology):
    assert {parse_pathology(text) for text in SPELLINGS[pathology]} == {pathology}


@pytest.mark.parametrize(
    "text",
    ["ENE-", "ENE (-)", "ENE –", "-ENE", "ENE?", "ENE +/-", "ENE negative", "no ENE", "benign-", "negative", "1"],
)
def test_what_could_mean_two_pathologies_is_refused(text):
    with pytest.raises(InputError, match="Write benign, metastatic or ENE"):
        parse_pathology(text)


@pytest.mark.parametrize(
    ("text", "under_1", "over_1"),
    [
        (">1", False, True),
        ("> 1 mm", False, True),
        ("<1", True, False),
        ("≤1", False, False),
        ("<=1mm", False, False),
        ("0.5 mm", True, False),
        ("1", False, False),
        ("2,5", False, True),
        ("≥2", False, True),
    ],
)
def test_an_extent_falls_on_its_side_of_1_mm(text, under_1, over_1):
    extent_mm, bound = parse_extent(text)
    truth = NodeTruth(pathology=Pathology.ENE, extent_mm=extent_mm, extent_bound=bound)
    assert (truth.fault, truth.comparable_extent_mm < 1, truth.comparable_extent_mm > 1) == ("", under_1, over_1)


@pytest.mark.parametrize("text", ["<2", "≥1", ">0.5"])
def test_a_category_that_spans_1_mm_is_a_fault(text):
    extent_mm, bound = parse_extent(text)
    assert "either side of 1 mm" in NodeTruth("", Pathology.ENE, extent_mm, extent_bound=bound).fault


@pytest.mark.parametrize("text", ["0.5 cm", "-1", "1-2", "1,234"])
def test_another_unit_or_a_range_is_refused(text):
    with pytest.raises(InputError, match="not an extent"):
        parse_extent(text)
