import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.progress import no_progress
from nodalstaging.ene.dualnet.architecture import ENE, dualnet
from nodalstaging.ene.dualnet.inputs import Region, dilate, network_inputs
from nodalstaging.ene.dualnet.model_file import read_model
from nodalstaging.ene.screener import Screener
from nodalstaging.ene.training import protocol
from nodalstaging.ene.training.augmentation import augmented
from nodalstaging.ene.training.examples import Example, load_examples
from nodalstaging.ene.training.labelled import NodeLabel, read_labelled_cohort, trained_scans
from support.dualnet import write_narrow_model
from support.labelled import write_labelled_scans, write_manifest

torch = pytest.importorskip("torch", reason="training needs the 'train' extra")

from nodalstaging.ene.training import loop  # noqa: E402
from nodalstaging.ene.training.network import DualNet  # noqa: E402
from nodalstaging.ene.training.run import split, train_model  # noqa: E402

QUICK = ("--width", 0.04, "--epochs", 1, "--batch-size", 8, "--device", "cpu")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("labelled")


@pytest.fixture(scope="module")
def rows(folder):
    return write_labelled_scans(folder, 10)


@pytest.fixture(scope="module")
def manifest(folder, rows):
    return write_manifest(folder / "nodes.csv", rows)


@pytest.fixture(scope="module")
def examples(folder, manifest):
    return load_examples(read_labelled_cohort(manifest), folder / "cache", no_progress)


def test_a_short_run_learns_and_ends_in_a_calibrated_file_that_matches_the_network(cli, tmp_path):
    manifest, out = write_manifest(tmp_path / "nodes.csv", write_labelled_scans(tmp_path, 50)), tmp_path / "model.onnx"
    options = ("--width", 0.04, "--epochs", 8, "--seed", 1, "--batch-size", 8, "--device", "cpu", "--json")
    result = cli("model", "train", manifest, "--out", out, *options).json

    assert result["epochs"][-1]["training_loss"] < result["epochs"][0]["training_loss"]
    model = read_model(out)
    record = model.card.record
    assert record["training"]["tuning_auc"] > 0.8
    assert (record["training"]["trained_on"]["nodes"], record["training"]["tuned_on"]["nodes"]) == (80, 20)
    assert record["calibration"]["ene"] == 5  # not upsampled
    assert model.card.calibration is not None
    assert not model.card.synthetic
    assert (len(model.card.seen_cases), len(trained_scans(model.card))) == (50, 40)
    assert "Tuning</text>" in (tmp_path / "model_training" / "report.html").read_text(encoding="utf-8")

    network = DualNet(model.architecture)
    network.load_state_dict(torch.load(next(tmp_path.glob("model_training/checkpoint-*.pt")))["best"])
    cohort, screener = read_labelled_cohort(manifest), Screener(out, "cpu")
    first = load_examples(cohort, tmp_path / "model_training" / "inputs", no_progress)[:2]
    scan = cohort.scans[0].read()
    screened = [screener.screen(scan.ct, node, layer=None).ene_logit for node, _ in scan.nodes]
    np.testing.assert_allclose(screened, loop.predict(network, first, 2)[:, ENE], atol=1e-4)


def test_a_stopped_run_resumes_from_its_cache_to_the_same_weights(tmp_path, manifest):
    cohort = read_labelled_cohort(manifest)
    settings = protocol.TrainingSettings(width=0.04, most_epochs=2, batch_size=8, device="cpu")
    activities = []

    def stop_in_second_epoch(done, total, activity):
        if activity.startswith("Epoch 2") and done:
            raise KeyboardInterrupt

    train_model(cohort, tmp_path / "whole.onnx", tmp_path / "whole", settings)
    with pytest.raises(KeyboardInterrupt):
        train_model(cohort, tmp_path / "resumed.onnx", tmp_path / "work", settings, progress=stop_in_second_epoch)
    assert not (tmp_path / "resumed.onnx").exists()
    unreadable = replace(cohort, scans=tuple(replace(source, read=None) for source in cohort.scans))
    train_model(
        unreadable,
        tmp_path / "resumed.onnx",
        tmp_path / "work",
        settings,
        progress=lambda *told: activities.append(told[2]),
    )

    assert not any(activity.startswith("Epoch 1") for activity in activities)
    np.testing.assert_equal(read_model(tmp_path / "resumed.onnx").weights, read_model(tmp_path / "whole.onnx").weights)


def test_a_changed_label_is_never_served_from_the_cache(folder, rows, examples):
    changed = write_manifest(folder / "changed.csv", [rows[0] | {"label": "ENE"}, *rows[1:]])
    assert examples[0].truth.pathology == "benign"
    assert load_examples(read_labelled_cohort(changed), folder / "cache", no_progress)[0].truth.pathology == "ene"


def test_a_model_trained_with_hpv_asks_for_it_and_keeps_its_parent_s_licence(cli, tmp_path, folder, manifest):
    parent, out = write_narrow_model(tmp_path / "parent.onnx", width=0.04), tmp_path / "child.onnx"
    trained = cli("model", "train", manifest, "--out", out, "--from", parent, "--hpv", "--licence", "CC0", *QUICK)
    assert "uncalibrated. Its tuning set gave no temperature. The sample is too small" in trained.out

    child, start = read_model(out), read_model(parent)
    assert child.card.licence == start.card.licence
    assert 0 < np.abs(child.weights["conv2.kernel"] - start.weights["conv2.kernel"]).max() < 0.01
    screen = ("screen", folder / "ct0.nrrd", folder / "mask0.seg.nrrd", "--model", out, "--json")
    assert "HPV/p16" in cli(*screen).err
    assert cli(*screen, "--hpv", "positive").json["nodes"][0]["hpv"] is True


def test_patients_who_trained_the_starting_model_never_tune_the_next(narrow_model, examples):
    trained = {each.fingerprint for each in examples[:8]}
    start = replace(read_model(narrow_model).card, seen_cases=tuple(trained))
    for seed in range(5):
        assert not trained & {each.fingerprint for each in split(examples, seed, start)[1]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--width", 0), "width must be above 0"),
        (("--width", "nan"), "width must be above 0"),
        (("--epochs", 301), "1 to 300 epochs"),
        (("--batch-size", 1), "at least 2 nodes"),
    ],
)
def test_impossible_settings_are_refused(cli, tmp_path, manifest, options, message):
    assert message in cli("model", "train", manifest, "--out", tmp_path / "model.onnx", *options).err


def test_a_manifest_without_ene_is_refused_before_training(cli, tmp_path, folder, rows):
    manifest = write_manifest(folder / "no_ene.csv", [row for row in rows if row["label"] != "ene"])
    outcome = cli("model", "train", manifest, "--out", tmp_path / "model.onnx", *QUICK)
    assert "each need nodes with ENE" in outcome.err
    assert "Epoch" not in outcome.err


def test_the_cache_and_the_model_hold_no_patient_identifier(cli, tmp_path, folder, rows):
    manifest = write_manifest(folder / "named.csv", [row | {"patient": f"mrn-{row['patient']}"} for row in rows])
    assert cli("model", "train", manifest, "--out", tmp_path / "model.onnx", *QUICK).code == 0
    assert "mrn-" not in json.dumps(read_model(tmp_path / "model.onnx").card.describe())
    for file in tmp_path.glob("model_training/inputs/*.npz"):
        with np.load(file) as stored:
            assert "mrn-" not in str(stored["facts"])


@given(st.integers(0, 1000))
@example(42)  # the first fold that scikit-learn makes is three nodes off
def test_the_split_is_four_to_one_by_label_with_each_patient_on_one_side(seed):
    rng = np.random.default_rng(seed)
    patients, labels = rng.integers(120, size=250), rng.choice(list(Pathology), 250, p=[0.4, 0.4, 0.2])
    nodes = [
        Example(None, NodeLabel(f"P{p}", Pathology(label)), f"scan{p}", False)
        for p, label in zip(patients, labels, strict=True)
    ]
    training, tuning = split(nodes, seed)

    assert len(training) + len(tuning) == 250
    assert not {each.truth.patient for each in training} & {each.truth.patient for each in tuning}
    for label, count in Counter(each.truth.pathology for each in tuning).items():
        assert count == pytest.approx((labels == label).sum() / 5, abs=2)
    counts = [Counter(each.truth.pathology for each in side) for side in (training, loop.upsampled(training))]
    assert counts[1] == counts[0] + Counter(ene=counts[0]["ene"])


def history_of(tuning_losses):
    history = []
    for loss in tuning_losses:
        if protocol.is_finished(history, protocol.MOST_EPOCHS):
            break
        history.append(protocol.Epoch(1.0, loss, protocol.next_learning_rate(history)))
    return history


def test_the_rate_halves_after_ten_flat_epochs_and_training_stops_after_twenty():
    history = history_of([0.5, 0.4] + [0.4] * 12 + [0.3] + [0.35] * 100)
    assert [epoch.learning_rate for epoch in history] == [0.001] * 12 + [0.0005] * 13 + [0.00025] * 10
    assert len(history_of(np.linspace(1, 0, 400))) == 300


@given(st.integers(0, 10_000), st.integers(1, 12))
def test_augmentation_keeps_the_contour_on_its_node_and_never_erases_it(seed, half_width):
    contour = np.zeros((3, 60, 60), bool)
    contour[:, 30 - half_width : 30 + half_width, 20:32] = True
    region = Region("node", np.where(contour, 100, -100).astype(np.float32), contour, dilate(contour), np.eye(4))
    turned = augmented(region, np.random.default_rng(seed))

    bright = turned.hu > 0
    assert bright.sum() == pytest.approx(contour.sum(), rel=0.2)
    assert max((bright & turned.contour).sum() / each.sum() for each in (bright, turned.contour)) > 0.85
    assert (turned.dilated == dilate(turned.contour)).all()
    assert network_inputs(turned).box.max() > 0.5


def test_augmentation_turns_flips_erodes_and_dilates():
    contour = np.zeros((1, 60, 60), bool)
    contour[:, 20:40, 20:40] = True
    hu = np.zeros(contour.shape, np.float32)
    hu[0, 28:32, 35:39], hu[0, 35:39, 28:32] = 200, -150
    region, rng = Region("node", hu, contour, dilate(contour), np.eye(4)), np.random.default_rng(0)
    quadrants, hands, areas = set(), set(), []
    for each in (augmented(region, rng) for _ in range(60)):
        centre = np.argwhere(each.contour[0]).mean(axis=0)
        bright, dark = (np.argwhere(spot[0]).mean(axis=0) - centre for spot in (each.hu > 100, each.hu < -75))
        quadrants.add(round(np.arctan2(*bright) / (np.pi / 4)) % 8)
        hands.add(np.sign(np.linalg.det([bright, dark])))
        areas.append(each.contour.sum())
    assert (len(quadrants), len(hands)) == (8, 2)
    assert min(areas) < 300 < 600 < max(areas)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="the full-size network takes minutes without a GPU")
def test_the_full_size_network_s_loss_falls(examples):
    torch.manual_seed(0)
    network, rng = DualNet(dualnet()).cuda(), np.random.default_rng(0)
    optimiser = loop.new_optimiser(network)
    losses = [loop.train_step(network, optimiser, examples[:16], rng) for _ in range(40)]
    assert np.mean(losses[-10:]) < np.mean(losses[:10])


def test_the_cache_holds_nothing_of_a_patients_id_and_drops_what_is_outdated(tmp_path):
    rows = [row | {"patient": "1234567"} for row in write_labelled_scans(tmp_path, 1)]
    cohort, cache = read_labelled_cohort(write_manifest(tmp_path / "list.csv", rows)), tmp_path / "inputs"
    cache.mkdir()
    (cache / f"{'0' * 24}.npz").write_bytes(b"of an earlier version")
    assert {example.truth.patient for example in load_examples(cohort, cache, no_progress)} == {"1234567"}
    (stored,) = cache.iterdir()
    with np.load(stored) as arrays:
        assert [set(truth) for truth in json.loads(str(arrays["facts"]))[0]] == [{"pathology", "hpv"}] * 2
