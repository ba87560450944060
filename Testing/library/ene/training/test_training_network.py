import copy

import numpy as np
import onnxruntime
import pytest

from nodalstaging.ene.dualnet.architecture import BACKGROUND, BOX_SHAPE, SMALL_SHAPE, dualnet
from nodalstaging.ene.dualnet.model_file import write_model
from support.dualnet import random_model

torch = pytest.importorskip("torch", reason="training needs the 'train' extra")

from nodalstaging.ene.training.network import DualNet, covering_window  # noqa: E402

WINDOWS = {
    "central": (slice(11, 20), slice(41, 78), slice(44, 73)),
    "in a corner": (slice(0, 5), slice(101, 118), slice(0, 9)),
}


def inputs_in(window, count=3):
    generator = torch.Generator().manual_seed(0)
    box = torch.full((count, *BOX_SHAPE), BACKGROUND)
    box[:, *window] = torch.rand(box[:, *window].shape, generator=generator)
    return box, torch.rand(count, *SMALL_SHAPE, generator=generator), torch.arange(count) % 2.0


def network_of(model):
    """Without dropout, which would make two runs differ."""
    network = DualNet(model.architecture)
    network.load_weights(model.weights)
    for block in network.values():
        block.dropout = 0
    return network


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_a_step_in_the_window_gives_the_whole_box_s_outputs_gradients_and_statistics(window):
    whole = network_of(random_model(width=1 / 32)).double()
    windowed = copy.deepcopy(whole)
    box, small, hpv = (tensor.double() for tensor in inputs_in(window))
    window = covering_window([window])

    expected, found = whole(box, small, hpv), windowed(box[:, *window], small, hpv, window)
    for logits in (expected, found):
        logits.square().sum().backward()

    torch.testing.assert_close(found, expected, rtol=0, atol=1e-6)
    assert whole["conv1"].kernel.grad.abs().max() > 1e-3
    for ours, theirs in zip(windowed.parameters(), whole.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-4, atol=1e-6)
    torch.testing.assert_close(dict(windowed.named_buffers()), dict(whole.named_buffers()))


@pytest.mark.parametrize("uses_hpv", [False, True])
def test_the_network_and_the_model_file_agree(tmp_path, uses_hpv):
    model = random_model(uses_hpv=uses_hpv)
    write_model(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx", providers=["CPUExecutionProvider"])
    box, small, hpv = inputs_in(WINDOWS["central"], count=2)
    window = covering_window([WINDOWS["central"]])
    with torch.no_grad():
        found = network_of(model).eval()(box[:, *window], small, hpv, window).sigmoid().numpy()

    for node in range(2):
        given = {"box": box[node], "small": small[node], "hpv": hpv[node]}
        feed = {each.name: given[each.name].numpy().reshape(1, *each.shape[1:]) for each in session.get_inputs()}
        np.testing.assert_allclose(found[node], session.run(["probabilities"], feed)[0][0], atol=1e-4)


def test_adding_the_hpv_input_to_a_model_changes_nothing_at_first():
    model = random_model()
    with_hpv = DualNet(dualnet(model.card.width, uses_hpv=True))
    with_hpv.load_weights(model.weights)
    inputs = inputs_in(WINDOWS["central"], count=2)
    with torch.no_grad():
        torch.testing.assert_close(with_hpv.eval()(*inputs), network_of(model).eval()(*inputs))


def test_the_penalty_is_on_every_kernel_but_the_last_three_dense_layers():
    model = random_model()
    free = ("box_out.kernel", "joint_dense.kernel", "logits.kernel")
    kernels = [array for name, array in model.weights.items() if name.endswith(".kernel") and name not in free]
    assert network_of(model).penalty().item() == pytest.approx(0.001 * sum((k**2).sum() for k in kernels), rel=1e-5)
