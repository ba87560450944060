"""DualNet layer for layer in standard ONNX: the graph that a model file holds and any ONNX tool can run."""

import onnx

from nodalstaging.ene.dualnet.architecture import HPV_LAYER, INPUT_AVERAGE, NORM_EPSILON, Architecture, Layer, Weights
from nodalstaging.ene.dualnet.graph_writer import GraphWriter


def plain_graph(architecture: Architecture, weights: Weights) -> onnx.ModelProto:
    """Build the network layer for layer.

    Inputs: `small` and `box` as (nodes, 1, z, y, x), and perhaps `hpv`. Outputs: `probabilities` and `logits`.
    """
    graph = GraphWriter()
    for name in architecture.weight_shapes:
        graph.constant(weights[name], name)
    ends = []
    for name, shape, layers in architecture.branches():
        value = graph.input(name, ("nodes", 1, *shape))
        value = graph.op("AveragePool", value, kernel_shape=INPUT_AVERAGE, strides=INPUT_AVERAGE)
        for layer, following in zip(layers, (*layers[1:], architecture.head[0]), strict=True):
            value = _layer(graph, value, layer)
            if layer.kernel and not following.kernel:
                value = graph.op("Flatten", graph.op("Transpose", value, perm=(0, 2, 3, 4, 1)))
        ends.append(value)
    value = graph.op("Concat", *ends, axis=1)
    for layer in architecture.head:
        if layer.name == HPV_LAYER:
            value = graph.op("Concat", graph.input("hpv", ("nodes", 1)), value, axis=1)
        value = _layer(graph, value, layer)
    return graph.finish({"probabilities": graph.op("Sigmoid", value), "logits": value}, ("nodes", 2))


def _layer(graph: GraphWriter, value: str, layer: Layer) -> str:
    kernel, bias, *norm = layer.weight_shapes
    if layer.kernel:
        value = graph.op("Conv", value, kernel, bias, pads=[int(layer.kernel == 3)] * 6)
    else:
        value = graph.op("Gemm", value, kernel, bias, transB=1)
    if norm:
        value = graph.op("BatchNormalization", value, *norm, epsilon=NORM_EPSILON)
    value = graph.activate(value, layer)
    if any(layer.pool_padding):
        value = graph.op("Pad", value, graph.constant([0, 0, *layer.pool_padding] * 2))
    if layer.pool:
        value = graph.op("MaxPool", value, kernel_shape=layer.pool, strides=layer.pool)
    return value
