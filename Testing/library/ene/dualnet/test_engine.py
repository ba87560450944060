"""The engine's shortcuts are exact: it equals the plain graph, and its gradient equals autograd's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodalstaging.core.errors import InputError
from nodalstaging.ene.dualnet.architecture import BACKGROUND, BOX_SHAPE, GRADCAM_LAYERS, SMALL_SHAPE
from nodalstaging.ene.dualnet.engine import runtime
from nodalstaging.ene.dualnet.engine.network import Network, Output
from nodalstaging.ene.dualnet.plain_graph import plain_graph
from support.dualnet import random_model


def image(shape, window, seed):
    values = np.full(shape, BACKGROUND, np.float32)
    values[window] = np.random.default_rng(seed).random(values[window].shape)
    return values


def windows(shape):
    spans = [
        st.tuples(st.integers(0, size), st.integers(0, size)).map(lambda ends: slice(*sorted(ends))) for size in shape
    ]
    return st.tuples(*spans)


@pytest.fixture(scope="module")
def model():
    return random_model(uses_hpv=True)


@pytest.fixture(scope="module")
def network(model):
    return Network(model.architecture, dict(model.weights), "cpu")


@pytest.fixture(scope="module")
def plain(model):
    return runtime.open_session(plain_graph(model.architecture, model.weights), "cpu", 0)


@settings(max_examples=25)
@given(windows(BOX_SHAPE), windows(SMALL_SHAPE), st.booleans())
def test_logits_equal_the_plain_graphs_wherever_the_node_lies(network, plain, box_window, small_window, hpv):
    box, small = image(BOX_SHAPE, box_window, 1), image(SMALL_SHAPE, small_window, 2)
    feeds = {"box": box[None, None], "small": small[None, None], "hpv": np.full((1, 1), hpv, np.float32)}
    assert network.run(box, small, hpv=hpv).logits == pytest.approx(plain.run(["logits"], feeds)[0][0], abs=1e-4)


@pytest.mark.parametrize("window", [np.s_[14:17, 50:64, 55:66], np.s_[0:20, 70:118, 3:40]], ids=["small", "corner"])
def test_gradcam_equals_autograds(model, network, window):
    torch = pytest.importorskip("torch", reason="needs the 'train' extra")
    from support.eager_dualnet import eager_dualnet

    images = {"box": image(BOX_SHAPE, window, 3), "small": image(SMALL_SHAPE, np.s_[:, 2:30, :], 4)}
    for layer, expected in eager_dualnet(model, torch.float64)(images, GRADCAM_LAYERS).items():
        found = network.run(images["box"], images["small"], layer, hpv=True).gradcam
        assert np.abs(found - expected).max() < 1e-3 * np.abs(expected).max(), layer


@pytest.mark.parametrize("layer", GRADCAM_LAYERS)
def test_computing_every_cell_as_a_gpu_does_gives_the_same_answer(network, monkeypatch, layer):
    box, small = image(BOX_SHAPE, np.s_[9:20, 40:70, 40:70], 1), image(SMALL_SHAPE, np.s_[:, 2:30, :], 2)
    skipping = network.run(box, small, layer)
    monkeypatch.setattr("nodalstaging.ene.dualnet.engine.network._SKIPS_BACKGROUND", None)
    in_logits, in_map = network.run(box, small, layer).differences(skipping)
    assert in_logits < 1e-4
    assert in_map < 1e-3


def test_a_cuda_that_is_listed_but_fails_falls_back_and_says_why(model, network, monkeypatch):
    if Network(model.architecture, dict(model.weights)).device == "cuda":
        pytest.skip("CUDA works here")
    monkeypatch.setattr(runtime, "prepare_cuda", lambda: None)
    fallen_back = Network(model.architecture, dict(model.weights))
    assert fallen_back.device == "cpu"
    assert "CUDA" in fallen_back.device_reason
    box, small = image(BOX_SHAPE, np.s_[9:20, 40:70, 40:70], 1), image(SMALL_SHAPE, np.s_[:, :, :], 2)
    assert fallen_back.run(box, small).logits == pytest.approx(network.run(box, small).logits)
    with pytest.raises(InputError, match="CUDA cannot be used"):
        Network(model.architecture, dict(model.weights), "cuda")


def test_a_cuda_failure_after_the_test_run_falls_back_with_cudas_own_words(model, network, monkeypatch):
    failing = Network(model.architecture, dict(model.weights), "cpu")
    failing.device, run = "cuda", failing._output

    def out_of_memory(*arguments):
        if failing.device == "cuda":
            raise RuntimeError(
                f"{'cuda_call.cc:129 ' * 40} CUDA failure 2: out of memory ; GPU=0 ; hostname=reading-room"
            )
        return run(*arguments)

    monkeypatch.setattr(failing, "_output", out_of_memory)
    box, small = image(BOX_SHAPE, np.s_[9:20, 40:70, 40:70], 1), image(SMALL_SHAPE, np.s_[:, :, :], 2)
    assert failing.run(box, small).logits == pytest.approx(network.run(box, small).logits)
    assert (failing.device, failing.device_reason) == (
        "cpu",
        "CUDA failed during a run (CUDA failure 2: out of memory)",
    )


def test_a_device_whose_heat_map_alone_is_wrong_does_not_agree():
    right = Output(np.zeros(2), np.ones((2, 2, 2)))
    assert right.agrees_with(right)
    assert not Output(right.logits, right.gradcam * 0.9).agrees_with(right)
    assert not Output(right.logits, right.gradcam * np.nan).agrees_with(right)
