"""GradCAM: the ENE logit's gradient, passed back by hand through the forward graph to one layer."""

from math import prod

import numpy as np

from nodalstaging.ene.dualnet.architecture import ENE, HPV_LAYER, LEAK, Layer
from nodalstaging.ene.dualnet.engine.forward import ForwardGraph
from nodalstaging.ene.dualnet.engine.plan import Plan, pool_members, tiles
from nodalstaging.ene.dualnet.engine.stages import Branch, Stage
from nodalstaging.ene.dualnet.engine.winograd import transform


def gradcam_rows(graph: ForwardGraph, layer_name: str) -> str:
    """The map before its ReLU, for each row of the layer's table."""
    branch, (target, *later) = _stages_from(graph.branches, layer_name)
    gradient = graph.reshape(_back_to_flatten(graph, branch), -1, branch.stages[-1].layer.outputs)
    for stage in reversed(later):
        gradient = _unpool(graph, gradient, stage, through_activation=True)
        gradient = (_summed_input_gradient if stage is later[0] else _input_gradient)(graph, gradient, stage)
    if not later:
        gradient = _unpool(graph, gradient, target, through_activation=False)
    # Pooling hands each gradient to one cell, so the sum over the pooled map is the sum over the map.
    total = graph.op("ReduceSum", gradient, graph.constant([0]), keepdims=0)
    channel_weights = graph.op("Div", total, graph.constant(float(prod(target.shape))))
    return graph.op("MatMul", graph.tables[f"{layer_name}.map"], channel_weights)


def plan_gradcam(plan: Plan, branch: Branch, layer_name: str) -> None:
    """Add the backward pass's inputs to the plan of the layer's branch."""
    _, (target, *later) = _stages_from((branch,), layer_name)
    for stage in later or [target]:
        members = pool_members(plan.lookups[f"{stage.name}.map"], stage)
        plan.feeds[f"{stage.name}.members"] = np.ascontiguousarray(members.reshape(len(members), -1))


def _stages_from(branches: tuple[Branch, ...], layer_name: str) -> tuple[Branch, tuple[Stage, ...]]:
    return next(
        (branch, branch.stages[place:])
        for branch in branches
        for place, stage in enumerate(branch.stages)
        if stage.name == layer_name
    )


def _back_to_flatten(graph: ForwardGraph, branch: Branch) -> str:
    def back(gradient: str, layer: Layer) -> str:
        gradient = _through_activation(graph, gradient, graph.dense_outputs[layer.name], layer)
        return graph.times_kernel(gradient, layer, backward=True)

    def columns(gradient: str, start: int, count: int) -> str:
        return graph.op("Gather", gradient, graph.constant(np.arange(start, start + count)), axis=1)

    gradient = graph.constant(np.eye(2)[[ENE]])
    for layer in reversed(graph.head):
        gradient = back(gradient, layer)
        if layer.name == HPV_LAYER:
            gradient = columns(gradient, 1, layer.inputs - 1)
    joined_before = graph.branches[: graph.branches.index(branch)]
    gradient = columns(gradient, sum(other.dense[-1].outputs for other in joined_before), branch.dense[-1].outputs)
    for layer in reversed(branch.dense):
        gradient = back(gradient, layer)
    return gradient


def _through_activation(graph: ForwardGraph, gradient: str, output: str, layer: Layer) -> str:
    if layer.activation == "linear":
        return gradient
    damped = graph.op("Mul", gradient, graph.constant(LEAK if layer.activation == "leaky" else 0.0))
    return graph.op("Where", graph.op("Greater", output, graph.constant(0.0)), gradient, damped)


def _unpool(graph: ForwardGraph, gradient: str, stage: Stage, through_activation: bool) -> str:
    """From a row for each pooled cell to a row for each cell, both in C order."""
    members = graph.op("Gather", graph.tables[f"{stage.name}.map"], graph.input(f"{stage.name}.members", indices=True))
    pooled = graph.maximum(members)
    if through_activation:
        gradient = _through_activation(graph, gradient, pooled, stage.layer)
    if not stage.layer.pool:
        return gradient
    # Background cells tie exactly. They share the gradient, which leaves its sum as if one had won.
    winners = graph.op("Cast", graph.op("Equal", members, pooled), to=1)
    share = graph.op("Div", gradient, graph.op("ReduceSum", winners, graph.constant([0]), keepdims=0))
    rows = graph.reshape(graph.op("Mul", winners, share), -1, stage.layer.outputs)
    cell_of_row = pool_members(_numbered(stage), stage).ravel()
    row_of_cell = np.zeros(1 + prod(stage.shape), np.int64)
    row_of_cell[cell_of_row] = 1 + np.arange(len(cell_of_row))
    return graph.op("Gather", _after_zero_row(graph, rows, stage), graph.constant(row_of_cell[1:]))


def _input_gradient(graph: ForwardGraph, gradient: str, stage: Stage) -> str:
    read, row_of_cell = tiles(_numbered(stage), np.ones(stage.shape, bool), stage.tile, mirrored=True)
    rows = graph.convolve(_after_zero_row(graph, gradient, stage), graph.constant(read), stage, backward=True)
    return graph.op("Gather", rows, graph.constant(row_of_cell))


def _summed_input_gradient(graph: ForwardGraph, gradient: str, stage: Stage) -> str:
    """Rows whose sum is that of the input's gradient. Each tap needs only the sum over the cells where it is inside."""
    tap_is_inside = tiles(_numbered(stage), np.ones(stage.shape, bool), (1, 1, 1))[0] > 0
    by_product = np.linalg.pinv(transform(stage.tile).kernel).T @ tap_is_inside
    sums = graph.reshape(graph.op("MatMul", graph.constant(by_product), gradient), -1, 1, stage.layer.outputs)
    return graph.reshape(graph.times_kernel(sums, stage.layer, backward=True), -1, stage.layer.inputs)


def _numbered(stage: Stage) -> np.ndarray:
    return 1 + np.arange(prod(stage.shape)).reshape(stage.shape)


def _after_zero_row(graph: ForwardGraph, rows: str, stage: Stage) -> str:
    return graph.op("Concat", graph.constant(np.zeros((1, stage.layer.outputs))), rows, axis=0)
