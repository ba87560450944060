import pytest


def test_the_ene_papers_assumptions_give_155_nodes(cli):
    expected = {"total": 155, "positives": 31, "negatives": 124}
    assert cli("sample-size", "--auc", 0.85, "--null-auc", 0.7, "--ratio", 4, "--json").json == expected
    assert cli("sample-size", "--prevalence", 0.2, "--json").json == expected
    assert cli("sample-size", "--power", 0.9, "--json").json["total"] > 155
    assert "155 cases" in cli("sample-size").out


def test_the_lung_papers_assumptions_give_about_1252_patients(cli):
    size = cli("sample-size", "--auc", 0.73, "--lower-limit", 0.7, "--prevalence", 0.23, "--json").json
    assert size["total"] == pytest.approx(1252, abs=5)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--auc 85", "expected AUC"),
        ("--auc 0.6", "expected AUC"),
        ("--auc nan", "expected AUC"),
        ("--power 80", "power"),
        ("--prevalence 23", "prevalence"),
        ("--ratio -1", "ratio"),
        ("--auc 0.7000001", "further apart"),
        ("--lower-limit 0.7 --power 0.9", "no power"),
    ],
)
def test_impossible_assumptions_are_refused_by_name(cli, words, named):
    outcome = cli("sample-size", *words.split())
    assert (outcome.code, outcome.out) == (1, "")
    assert named in outcome.err
