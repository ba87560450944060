import json
import re
import shutil
from dataclasses import replace

import h5py
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.errors import InputError
from nodalstaging.ene.dualnet.card import Calibration, ModelCard
from nodalstaging.ene.dualnet.model_file import Model, read_model, write_model
from nodalstaging.ene.dualnet.published import imported_card
from support.dualnet import random_model, write_skeleton


def edit_layers(path, edit):
    with h5py.File(path, "r+") as file:
        config = json.loads(file.attrs["model_config"])
        edit({layer["name"]: layer for layer in config["config"]["layers"]})
        file.attrs["model_config"] = json.dumps(config)


def test_renumbered_layers_and_optimiser_state_import_the_same(full_model, tmp_path, cli):
    def renumbered(text):
        automatic = r"\b(dense|dropout|leaky_re_lu|average_pooling3d|zero_padding3d|concatenate)(?:_(\d+))?\b"
        return re.sub(automatic, lambda name: f"{name[1]}_{int(name[2] or 0) + 7}", text)

    copy = shutil.copy(full_model.with_suffix(".h5"), tmp_path / "saved again.h5")
    with h5py.File(copy, "r+") as file:
        file.attrs["model_config"] = np.bytes_(renumbered(file.attrs["model_config"]))
        layers = file["model_weights"]
        for old in [name for name in layers if renumbered(name) != name]:
            layer = layers[old]
            layer.attrs["weight_names"] = [renumbered(name.decode()) for name in layer.attrs["weight_names"]]
            if old in layer:
                layer.move(old, renumbered(old))
            layers.move(old, f"moving/{renumbered(old)}")
        for new in list(layers["moving"]):
            layers.move(f"moving/{new}", new)
        file["optimizer_weights/Adam/dense_7/kernel/m:0"] = np.ones((4, 2))
    assert cli("model", "import", copy, "--out", tmp_path / "again.onnx").code == 0
    ours, again = read_model(full_model).weights, read_model(tmp_path / "again.onnx").weights
    assert all(np.array_equal(ours[name], again[name]) for name in ours)
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize(
    ("layer", "edit"),
    [
        ("conv3a", lambda layer: layer["config"].update(filters=128)),
        ("conv2s", lambda layer: layer["config"].update(strides=[2, 2, 2])),
        ("leaky_re_lu_3", lambda layer: layer["config"].update(alpha=0.3)),
        ("pool3a", lambda layer: layer.update(class_name="AveragePooling3D")),
        ("bn6", lambda layer: layer["config"].update(epsilon=1e-5)),
        ("dense_4", lambda layer: layer["config"].update(activation="softmax")),
    ],
)
def test_another_architecture_is_refused_by_layer(tmp_path, cli, layer, edit):
    edit_layers(write_skeleton(tmp_path / "other.h5"), lambda layers: edit(layers[layer]))
    outcome = cli("model", "import", tmp_path / "other.h5", "--out", tmp_path / "model.onnx")
    assert outcome.code == 1
    assert f"layer '{layer}'" in outcome.err
    assert not (tmp_path / "model.onnx").exists()


def test_a_kernel_of_another_shape_is_refused_by_layer(tmp_path, cli):
    with h5py.File(write_skeleton(tmp_path / "other.h5"), "r+") as file:
        del file["model_weights/dense_3/dense_3/kernel:0"]
        file["model_weights/dense_3/dense_3/kernel:0"] = np.zeros((4, 5))
    assert (
        "layer 'dense_3' has a kernel"
        in cli("model", "import", tmp_path / "other.h5", "--out", tmp_path / "m.onnx").err
    )


@pytest.mark.parametrize("keep", [0, 100, 200_000])
def test_an_unfinished_download_is_refused(tmp_path, cli, keep):
    weights = write_skeleton(tmp_path / "weights.h5")
    with weights.open("r+b") as file:
        file.truncate(keep)
    assert "Download the weights again" in cli("model", "import", weights, "--out", tmp_path / "model.onnx").err


def test_import_never_writes_over_the_weights(tmp_path, cli):
    weights = write_skeleton(tmp_path / "weights.h5")
    assert "one of the inputs" in cli("model", "import", weights, "--out", weights).err
    assert h5py.is_hdf5(weights)


def test_an_imported_model_describes_itself(full_model, cli):
    card = cli("model", "info", full_model, "--json").json
    assert (card["name"], card["format_version"], card["calibrated"], card["threshold"]) == ("reference", 1, False, 0.3)
    assert card["preprocessing"]["window_hu"] == [-175, 275]
    text = cli("model", "info", full_model).out
    assert all(words in text for words in ("uncalibrated", "not the paper's", "0.65", "commercial", "contrast"))


def test_a_model_file_is_valid_onnx_and_reads_back_whole(tmp_path):
    model = random_model(uses_hpv=True, calibration=Calibration(1.5, "our site", "platt", -0.2), seen_cases=("ab",))
    card = write_model(model, tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    again = read_model(tmp_path / "model.onnx")
    assert again.card == card == replace(model.card, sha256=card.sha256)
    assert all(np.array_equal(again.weights[name], model.weights[name]) for name in model.weights)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[: len(data) // 2] + bytes(64) + data[len(data) // 2 + 64 :],
        lambda data: data.replace(b'"raw_threshold": 0.3', b'"raw_threshold": 0.7'),
        lambda data: b"<html>Sign in to download</html>",
    ],
    ids=["empty", "cut short", "zeroed weights", "edited threshold", "web page"],
)
def test_a_damaged_model_is_refused(narrow_model, tmp_path, damage):
    (tmp_path / "damaged.onnx").write_bytes(damage(narrow_model.read_bytes()))
    with pytest.raises(InputError, match=r"damaged\.onnx is (damaged|not a NodalStaging model)"):
        read_model(tmp_path / "damaged.onnx")


def test_a_newer_format_is_refused(tmp_path):
    write_model(random_model(format_version=2), tmp_path / "newer.onnx")
    with pytest.raises(InputError, match="newer NodalStaging"):
        read_model(tmp_path / "newer.onnx")


def test_weights_that_are_not_numbers_are_never_written(tmp_path):
    model = random_model()
    with pytest.raises(InputError, match=r"conv2\.bias"):
        write_model(
            Model(model.card, model.weights | {"conv2.bias": model.weights["conv2.bias"] * np.nan}), tmp_path / "m"
        )


@given(st.floats(-12, 12), st.floats(0.5, 20), st.floats(-3, 3))
def test_scaling_moves_probability_and_threshold_together(logit, temperature, intercept):
    raw = imported_card("weights.h5", "")
    scaled = ModelCard.from_json(replace(raw, calibration=Calibration(temperature, "a", "platt", intercept)).to_json())
    assert scaled.is_positive(logit) == raw.is_positive(logit) == (scaled.probability(logit) > scaled.threshold)


@pytest.mark.parametrize(("temperature", "source"), [(0, "a"), (-1, "a"), (np.nan, "a"), (np.inf, "a"), (2, " ")])
def test_an_impossible_or_unsourced_temperature_is_refused(temperature, source):
    with pytest.raises(InputError, match="temperature"):
        Calibration(temperature, source)
