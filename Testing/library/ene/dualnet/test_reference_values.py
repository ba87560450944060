"""Against the authors' own program and TensorFlow, with the full-size network."""

import tarfile
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.ene.dualnet.architecture import GRADCAM_LAYERS
from nodalstaging.ene.dualnet.engine import runtime
from nodalstaging.ene.dualnet.inputs import network_inputs
from nodalstaging.ene.preparation import prepare_node
from nodalstaging.ene.screener import Screener
from support.dualnet import REFERENCE_CASES, reference_case

# Metastasis and ENE, from the authors' preprocessing and their network in TensorFlow 2.4.
AUTHORS_PROBABILITIES = {
    "small": (0.67190599, 0.04728264),
    "typical": (0.57755059, 0.37661958),
    "large": (0.91253746, 0.48400924),
    "scan_edge": (0.25778675, 0.44133726),
}
MOST_GRADCAM_ERROR = 0.02  # of the map's peak, on the authors' input as it is; two units that cross zero give 0.009


@pytest.fixture(scope="module")
def screener(full_model):
    return Screener(full_model, device="cpu")


@pytest.fixture(scope="module", params=[*REFERENCE_CASES, "neck"])
def case(request, shared_data, tmp_path_factory):
    """The CT, the node and the authors' tensors."""
    if request.param != "neck":
        return *reference_case(request.param), np.load(
            shared_data.parent / "reference" / request.param / "expected.npz"
        )
    folder = tmp_path_factory.mktemp("neck")
    with tarfile.open(shared_data / "neck" / "dicom.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    ct = read_ct(folder / "dicom")
    return ct, read_nodes(shared_data / "neck" / "node.nrrd", ct)[0], np.load(shared_data / "neck" / "expected.npz")


def authors_inputs(case):
    ct, node, expected = case
    ours = network_inputs(prepare_node(ct, node).region)
    return type(ours)(expected["box"], expected["small"], ours.in_region, ours.in_box, ours.small_source)


def within_rounding_of(inputs):
    yield inputs
    rng, seen = np.random.default_rng(0), inputs.box > inputs.box.min()
    for _ in range(24):
        steps = rng.integers(-2, 3, seen.shape) * seen
        yield replace(inputs, box=inputs.box + steps.astype(np.float32) * np.spacing(inputs.box))


@pytest.mark.parametrize("name", REFERENCE_CASES)
def test_the_bundled_cases_give_the_authors_probabilities(screener, name):
    result = screener.screen(*reference_case(name))
    assert (result.p_metastasis, result.p_ene_raw) == pytest.approx(AUTHORS_PROBABILITIES[name], abs=0.01)
    assert any("edge of the scan" in warning for warning in result.warnings) == (name == "scan_edge")


def test_inputs_are_within_one_hounsfield_unit(case):
    ct, node, expected = case
    inputs = network_inputs(prepare_node(ct, node).region)
    assert np.abs(inputs.box - expected["box"]).max() <= 0.0025
    assert np.abs(inputs.small - expected["small"]).max() <= 0.0025


def test_probabilities_from_the_files(screener, case):
    ct, node, expected = case
    result = screener.screen(ct, node, layer=None)
    assert (result.p_metastasis, result.p_ene_raw) == pytest.approx(expected["probabilities"], abs=0.01)


@pytest.mark.parametrize("layer", GRADCAM_LAYERS)
def test_probabilities_and_gradcam_from_the_authors_tensors(screener, case, layer):
    inputs, expected = authors_inputs(case), case[2][f"cam_{layer}"]
    output = screener.run(inputs, layer)
    assert expit(output.logits) == pytest.approx(case[2]["probabilities"], abs=1e-4)
    assert np.corrcoef(output.gradcam.ravel(), expected.ravel())[0, 1] >= 0.99
    assert np.abs(output.gradcam - expected).max() < MOST_GRADCAM_ERROR * np.abs(expected).max()
    # The gradient jumps where a unit crosses zero, and the typical case has two units within 6e-7 of it. Which side
    # they fall on is decided by the processor's rounding, so the close match is sought within the input's last bits.
    gradcams = (screener.run(each, layer).gradcam for each in within_rounding_of(inputs))
    assert any(np.abs(gradcam - expected).max() < 1e-3 * np.abs(expected).max() for gradcam in gradcams)


def test_the_file_runs_in_a_plain_onnx_runtime_session(full_model):
    inputs = network_inputs(prepare_node(*reference_case("typical")).region)
    session = runtime.Session(full_model, providers=["CPUExecutionProvider"])
    (probabilities,) = session.run(
        ["probabilities"], {"box": inputs.box[None, None], "small": inputs.small[None, None]}
    )
    assert probabilities[0] == pytest.approx(AUTHORS_PROBABILITIES["typical"], abs=0.01)


def test_cuda_agrees_with_the_cpu(screener, full_model):
    on_gpu = Screener(full_model)
    if on_gpu.device != "cuda":
        pytest.skip(on_gpu.device_reason)
    for name in REFERENCE_CASES:
        ours, theirs = on_gpu.screen(*reference_case(name)), screener.screen(*reference_case(name))
        assert (ours.p_ene, ours.p_metastasis) == pytest.approx((theirs.p_ene, theirs.p_metastasis), abs=1e-3)
        assert np.abs(ours.heat_map.voxels - theirs.heat_map.voxels).max() < 1e-3
