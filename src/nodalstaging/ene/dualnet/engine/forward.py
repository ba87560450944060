"""The graph that follows a plan from the inputs to the logits. Weights and plan are its inputs, so it is tiny."""

from math import prod

from nodalstaging.ene.dualnet.architecture import HPV_LAYER, Layer
from nodalstaging.ene.dualnet.engine.stages import Branch, Stage
from nodalstaging.ene.dualnet.engine.winograd import transform
from nodalstaging.ene.dualnet.graph_writer import GraphWriter


class ForwardGraph(GraphWriter):
    def __init__(self, branches: tuple[Branch, ...], head: tuple[Layer, ...]) -> None:
        super().__init__()
        self.branches, self.head = branches, head
        self.tables: dict[str, str] = {}
        self.dense_outputs: dict[str, str] = {}
        value = self.op("Concat", *map(self._branch, branches), axis=1)
        for layer in head:
            if layer.name == HPV_LAYER:
                value = self.op("Concat", self.input("hpv"), value, axis=1)
            value = self._dense(value, layer)
        self.logits = value

    def convolve(self, table: str, tiles: str, stage: Stage, backward: bool = False) -> str:
        """Rows in the order that plan.tiles gives, without the bias."""
        layer = stage.layer
        inputs, outputs = (layer.outputs, layer.inputs) if backward else (layer.inputs, layer.outputs)
        (depth, *plane), products = stage.patch, prod(stage.patch)
        along_z, in_plane = transform(stage.tile[:1]), transform(stage.tile[1:])
        value = self.reshape(self.op("Gather", table, tiles), depth, prod(plane), -1)
        value = self.op("MatMul", self.constant(in_plane.inputs), value)
        if stage.tile[0] > 1:
            value = self.op("MatMul", self.constant(along_z.inputs), self.reshape(value, depth, -1))
        value = self.times_kernel(self.reshape(value, products, -1, inputs), layer, backward)
        value = self.op("MatMul", self.constant(along_z.outputs), self.reshape(value, depth, -1))
        value = self.op("MatMul", self.constant(in_plane.outputs), self.reshape(value, stage.tile[0], prod(plane), -1))
        return self.reshape(value, -1, outputs)

    def times_kernel(self, value: str, layer: Layer, backward: bool = False) -> str:
        """Kernels are (..., outputs, inputs). FusedMatMul transposes in passing, so both directions share one copy."""
        kernel = self.input(f"{layer.name}.kernel")
        return self.op("FusedMatMul", value, kernel, transB=int(not backward), domain="com.microsoft")

    def maximum(self, members: str) -> str:
        return self.op("ReduceMax", members, axes=[0], keepdims=0)

    def _branch(self, branch: Branch) -> str:
        for stage in branch.stages:
            name, layer = stage.name, stage.layer
            if stage.reads_image:
                cells = self.op("GatherElements", self.input(branch.name), self.input(f"{name}.patches", indices=True))
                # Pooling first is exact, since bias and activation keep the order of values.
                pooled = self.maximum(self.times_kernel(self.reshape(cells, -1, prod(stage.patch)), layer))
                table = self._table(f"{name}.pooled", self._finish(pooled, layer))
                continue
            rows = self.convolve(table, self.input(f"{name}.tiles", indices=True), stage)
            table = self._table(f"{name}.map", self._finish(rows, layer))
            if layer.pool:
                pooled = self.maximum(self.op("Gather", table, self.input(f"{name}.pools", indices=True)))
                table = self._table(f"{name}.pooled", pooled)
        value = self.reshape(self.op("Gather", table, self.input(f"{branch.name}.flatten", indices=True)), 1, -1)
        for layer in branch.dense:
            value = self._dense(value, layer)
        return value

    def _table(self, name: str, rows: str) -> str:
        self.tables[name] = self.op("Concat", self.input(f"{name}.background"), rows, axis=0)
        return self.tables[name]

    def _dense(self, value: str, layer: Layer) -> str:
        self.dense_outputs[layer.name] = self._finish(self.times_kernel(value, layer), layer)
        return self.dense_outputs[layer.name]

    def _finish(self, value: str, layer: Layer) -> str:
        return self.activate(self.op("Add", value, self.input(f"{layer.name}.bias")), layer)
