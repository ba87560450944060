from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.errors import InputError
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.ene.dualnet.published import imported_card
from nodalstaging.ene.training.calibration_fit import (
    fit_calibration,
    fit_operating_points,
    with_calibration,
    with_operating_points,
)
from nodalstaging.ene.training.labelled import NodeLabel


def sample(count=400, temperature=2.5, intercept=0.0, seed=0):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 5, count)
    is_ene = rng.random(count) < special.expit(logits / temperature + intercept)
    return logits, is_ene, truths_of(is_ene)


def truths_of(is_ene):
    return [
        NodeLabel(f"P{number // 2}", Pathology.ENE if each else Pathology.BENIGN) for number, each in enumerate(is_ene)
    ]


@pytest.mark.parametrize("platt", [False, True])
def test_the_fit_has_the_least_negative_log_likelihood(platt):
    logits, is_ene, truths = sample(intercept=-1)

    def loss(fit):
        return -special.log_expit(np.where(is_ene, 1, -1) * (logits / fit[0] + platt * fit[1])).sum()

    expected = optimize.minimize(loss, [1, 0], method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-12}).x
    found = fit_calibration(logits, truths, "a sample", "platt" if platt else "temperature").calibration
    assert (found.temperature, found.intercept) == pytest.approx((expected[0], platt * expected[1]), abs=1e-4)


def test_a_known_temperature_is_recovered_and_the_error_falls():
    logits, _, truths = sample(4000)
    fit = fit_calibration(logits, truths, "a sample")
    assert fit.calibration.temperature == pytest.approx(2.5, rel=0.06)
    assert fit.after.ece < 0.03 < 0.1 < fit.before.ece


def test_a_patient_s_own_labels_play_no_part_in_their_cross_validated_probability(monkeypatch):
    monkeypatch.setattr(
        "nodalstaging.ene.training.calibration_fit.patient_folds", lambda truths, seed: np.arange(60) // 2 % 5
    )
    logits, is_ene, truths = sample(60)
    flipped = truths_of([~is_ene[0], ~is_ene[1], *is_ene[2:]])
    before, after = (fit_calibration(logits, each, "a sample", "platt").cross_validated for each in (truths, flipped))
    np.testing.assert_array_equal(before[:2], after[:2])
    assert before[2] != after[2]


@pytest.mark.parametrize(
    ("logits", "is_ene", "message"),
    [
        (np.linspace(-3, 3, 40), [False] * 40, "one class: every node has no ENE"),
        (np.linspace(-3, 3, 40), [True] * 40, "one class: every node has ENE"),
        (np.linspace(-3, 3, 40), [False] * 32 + [True] * 8, "ENE from 4 patients"),
        (np.linspace(-3, 3, 40), [False] * 20 + [True] * 20, "without one error"),
        (np.linspace(3, -3, 40), [False] * 20 + [True] * 20, "does not rise with ENE"),
    ],
)
def test_a_sample_that_no_temperature_fits_is_refused(logits, is_ene, message):
    with pytest.raises(InputError, match=message):
        fit_calibration(logits, truths_of(is_ene), "a sample")


@given(st.integers(0, 10_000))
def test_each_operating_point_is_the_best_that_meets_its_aim(seed):
    logits, is_ene, truths = sample(60, seed=seed)
    raw = special.expit(logits := logits.round())

    def rates(threshold):
        return (raw[is_ene] > threshold).mean(), (raw[~is_ene] > threshold).mean()

    possible = [rates(threshold) for threshold in (0, *raw)]
    found = {point.key: rates(point.raw_threshold) for point in fit_operating_points(logits, truths, "a sample")}
    assert np.subtract(*found["youden"]) == pytest.approx(max(true - false for true, false in possible))
    for percent in (10, 20, 30):
        assert found[f"fpr{percent}"][1] <= percent / 100
        assert found[f"fpr{percent}"][0] == max(true for true, false in possible if false <= percent / 100)


@given(st.lists(st.sampled_from([None, "youden", "fpr20"]), min_size=1, max_size=4))
def test_new_operating_points_never_move_the_threshold_in_use(choices):
    card = imported_card("weights.h5", "0" * 64)
    for seed, choice in enumerate(choices):
        logits, _, truths = sample(40, seed=seed)
        new = with_operating_points(card, fit_operating_points(logits, truths, f"sample {seed}"))
        assert replace(new.chosen_point, key="") == replace(card.chosen_point, key="")
        assert {"authors", "youden", "fpr10", "fpr20", "fpr30"} <= {point.key for point in new.operating_points}
        card = new.at_operating_point(choice or new.operating_point)


def test_calibrating_changes_the_probability_but_not_the_call_or_the_old_file(cli, tmp_path, demo):
    model, out = demo / "demo_model.onnx", tmp_path / "site.onnx"
    original = model.read_bytes()
    result = cli(
        "model", "calibrate", demo / "labelled.csv", "--model", model, "--out", out, "--temperature-only", "--json"
    ).json

    assert result["model"]["record"]["calibration"]["nodes"] == 74
    fitted = result["model"]["calibration"]
    assert "74 nodes" in fitted["source"]
    assert b"labelled" not in out.read_bytes()
    screen = ("screen", demo / "neck/case1_ct.nrrd", demo / "neck/case1_nodes.seg.nrrd", "--json", "--model")
    for old, new in zip(cli(*screen, model).json["nodes"], cli(*screen, out).json["nodes"], strict=True):
        assert (new["p_ene_raw"], new["ene_call"]) == (old["p_ene_raw"], old["ene_call"])
        assert new["p_ene"] == pytest.approx(
            special.expit(new["ene_logit"] / fitted["temperature"] + fitted["intercept"])
        )
    assert model.read_bytes() == original
    report = (tmp_path / "site_calibration.html").read_text(encoding="utf-8")
    assert f"Cross-validated, ECE {result['ece_after']:.3f}" in report
    assert all(DEMO_NOTICE in file.read_text(encoding="utf-8") for file in tmp_path.glob("site_calibration_files/*"))


def test_a_model_for_patients_that_is_calibrated_on_synthetic_scans_becomes_a_demo_model(cli, tmp_path, demo):
    from nodalstaging.ene.dualnet.model_file import read_model, write_model

    model = read_model(demo / "demo_model.onnx")
    write_model(replace(model, card=replace(model.card, synthetic=False)), tmp_path / "real.onnx")
    options = (
        "--model",
        tmp_path / "real.onnx",
        "--out",
        tmp_path / "site.onnx",
        "--operating-point",
        "fpr10",
        "--json",
    )
    card = cli("model", "calibrate", demo / "labelled.csv", *options).json["model"]
    assert (card["synthetic"], card["operating_point"]) == (True, "fpr10")
    assert card["seen_cases"] == len(model.card.seen_cases) + 20


def test_the_model_is_never_overwritten_and_an_unknown_point_is_refused_at_once(cli, tmp_path, demo):
    words = ("model", "calibrate", demo / "labelled.csv", "--model", demo / "demo_model.onnx", "--out")
    assert "would be overwritten" in cli(*words, demo / "demo_model.onnx").err
    assert "Choose one of: youden" in cli(*words, tmp_path / "site.onnx", "--operating-point", "best").err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("seed", range(3))
def test_by_default_a_site_with_less_ene_gets_an_offset_and_the_right_mean(seed):
    logits, is_ene, truths = sample(intercept=-2.5, seed=seed)
    fit, paper = (fit_calibration(logits, truths, "a sample", scaling) for scaling in ("auto", "temperature"))
    assert fit.calibration.method == "platt"
    assert fit.after.mean_probability == pytest.approx(is_ene.mean(), abs=0.01)
    assert paper.after.mean_probability > 2 * is_ene.mean()
    assert "misses the observed share" in " ".join(paper.findings)


def test_a_fit_that_does_not_help_is_not_called_calibrated():
    fits = [fit_calibration(*sample(200, temperature=1.0, seed=seed)[::2], "a sample") for seed in range(10)]
    unhelpful = [fit for fit in fits if fit.calibration is None]
    assert len(unhelpful) >= 6
    assert with_calibration(imported_card("a.h5", ""), unhelpful[0]).calibration_text == "uncalibrated"


def test_a_cross_validated_operating_point_holds_on_new_patients():
    logits, _, truths = sample(600)
    found = fit_calibration(logits, truths, "a sample").operating_points["fpr20"]
    threshold = fit_operating_points(logits, truths, "")[2].raw_threshold
    later_logits, later_ene, _ = sample(50_000, seed=1)
    calls = special.expit(later_logits) > threshold
    assert found.sensitivity.low < calls[later_ene].mean() < found.sensitivity.high
    assert found.specificity.low < 1 - calls[~later_ene].mean() < found.specificity.high
