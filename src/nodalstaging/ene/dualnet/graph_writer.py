"""A short way to write ONNX graphs."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from nodalstaging.ene.dualnet.architecture import LEAK, Layer

_OPSET = 17
_IR_VERSION = 8  # that of the opset; the newest would shut out older runtimes


class GraphWriter:
    """Each method adds to the graph and returns the name of the new value."""

    def __init__(self) -> None:
        self._model = helper.make_model(helper.make_graph([], "DualNet", [], []), producer_name="NodalStaging")
        self._model.ir_version = _IR_VERSION
        self._model.opset_import[0].version = _OPSET
        self._graph = self._model.graph

    def input(self, name: str, shape: Sequence[int | str] | None = None, indices: bool = False) -> str:
        if all(known.name != name for known in self._graph.input):
            kind = onnx.TensorProto.INT64 if indices else onnx.TensorProto.FLOAT
            self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def constant(self, values: ArrayLike, name: str | None = None) -> str:
        array = np.asarray(values)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64, copy=False)
        name = name or f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def op(self, kind: str, *inputs: str, **attributes: object) -> str:
        name = f"{kind}{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, inputs, [name], name, **attributes))  # type: ignore[arg-type]
        return name

    def reshape(self, value: str, *shape: int) -> str:
        return self.op("Reshape", value, self.constant(shape))

    def activate(self, value: str, layer: Layer) -> str:
        if layer.activation == "leaky":
            return self.op("LeakyRelu", value, alpha=LEAK)
        return self.op("Relu", value) if layer.activation == "relu" else value

    def finish(self, outputs: Mapping[str, str], shape: Sequence[int | str] | None = None) -> onnx.ModelProto:
        for name, value in outputs.items():
            self._graph.node.append(helper.make_node("Identity", [value], [name]))
            self._graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        for domain in {node.domain for node in self._graph.node} - {""}:
            self._model.opset_import.append(helper.make_opsetid(domain, 1))
        return self._model
