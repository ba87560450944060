"""Reads DualNet's weights from a Keras .h5 file, without TensorFlow.

Layers are matched by their place in the graph, because Keras numbers unnamed layers differently in each session.
"""

import hashlib
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import refuse_overwriting
from nodalstaging.ene.dualnet.architecture import (
    INPUT_AVERAGE,
    LEAK,
    NORM_EPSILON,
    Layer,
    Shape,
    Weights,
    dualnet,
)
from nodalstaging.ene.dualnet.card import Calibration, ModelCard
from nodalstaging.ene.dualnet.model_file import Model, write_model
from nodalstaging.ene.dualnet.published import imported_card

_KERAS_PARTS = {"mean": "moving_mean", "variance": "moving_variance"}
_CHANNELS_LAST = {"data_format": "channels_last"}


@dataclass(frozen=True)
class _Expected:
    """A Keras layer as it must be."""

    kind: str
    settings: dict[str, Any]
    weights: dict[str, Shape] = field(default_factory=dict)  # under our names, in our layout


def import_keras(source: Path, out: Path, name: str | None = None, calibration: Calibration | None = None) -> ModelCard:
    """Turn DualNet's Keras weights into a model file, and return its card."""
    refuse_overwriting(out, [source])
    return write_model(_read_keras(source, name, calibration), out)


def _read_keras(source: Path, name: str | None, calibration: Calibration | None) -> Model:
    try:
        with h5py.File(source, "r") as file:
            weights = _Walk(file).weights()
        with source.open("rb") as stream:
            source_sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    except FileNotFoundError as error:
        raise InputError(f"{source} does not exist. Choose the downloaded .h5 file.") from error
    except (OSError, KeyError, IndexError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{source.name} is damaged or is not a whole-model Keras .h5 file. Download the weights again."
        ) from error
    return Model(replace(imported_card(source.name, source_sha256, name), calibration=calibration), weights)


class _Walk:
    """Follows the file's graph back from its output, checking each layer against the architecture."""

    def __init__(self, file: h5py.File) -> None:
        config = json.loads(file.attrs["model_config"])["config"]
        self._layers = {layer["config"]["name"]: layer for layer in config["layers"]}
        self._output = config["output_layers"][0][0] if "output_layers" in config else list(self._layers)[-1]
        self._stored = file["model_weights"]
        self._found: Weights = {}

    def weights(self) -> Weights:
        architecture = dualnet()
        joint, last = architecture.head
        (logits,) = _keras_layers(last)
        sigmoid = replace(logits, settings=logits.settings | {"activation": "sigmoid"})
        join = _Expected("Concatenate", {})
        ends = self._match([self._output], [join, *_keras_layers(joint), sigmoid])
        if len(ends) != 2:
            raise _differs(join.kind, f"joins {len(ends)} branches, where DualNet joins 2")
        for end, (_, shape, layers) in zip(ends, architecture.branches(), strict=True):
            chain = [
                _Expected("InputLayer", {"batch_input_shape": (None, *shape, 1)}),
                _Expected("AveragePooling3D", {"pool_size": INPUT_AVERAGE, "strides": INPUT_AVERAGE} | _CHANNELS_LAST),
            ]
            for layer, following in zip(layers, (*layers[1:], joint), strict=True):
                chain += _keras_layers(layer)
                if layer.kernel and not following.kernel:
                    chain.append(_Expected("Flatten", _CHANNELS_LAST))
            self._match([end], chain)
        return self._found

    def _match(self, names: list[str], chain: list[_Expected]) -> list[str]:
        """Check the chain that ends at the named layer; returns the layers that feed its start."""
        for expected in reversed(chain):
            while self._layers[names[0]]["class_name"] == "Dropout":
                names = self._sources(names[0])
            self._check(names[0], expected)
            names = self._sources(names[0])
        return names

    def _sources(self, name: str) -> list[str]:
        layer = self._layers[name]
        if "inbound_nodes" not in layer:
            raise _differs(name, "belongs to a network with one branch, where DualNet has two")
        return [source[0] for call in layer["inbound_nodes"] for source in call]

    def _check(self, name: str, expected: _Expected) -> None:
        layer = self._layers[name]
        if layer["class_name"] != expected.kind:
            raise _differs(name, f"is a {layer['class_name']}, where DualNet has a {expected.kind}")
        for key, wanted in expected.settings.items():
            found = layer["config"].get(key)
            if not _same(found, wanted):
                raise _differs(name, f"has {key} {found}, where DualNet has {wanted}")
        group = self._stored[name] if expected.weights else None
        for our_name, shape in expected.weights.items():
            part = our_name.partition(".")[2]
            self._found[our_name] = _read_weight(name, group, _KERAS_PARTS.get(part, part), shape)


def _read_weight(layer_name: str, group: h5py.Group, part: str, shape: Shape) -> np.ndarray:
    paths = [path for path in np.asarray(group.attrs["weight_names"]).astype(str) if f"/{part}:" in path]
    if len(paths) != 1 or paths[0] not in group:
        raise _differs(layer_name, f"lacks its {part}")
    stored = group[paths[0]]
    keras_shape = (*shape[2:], *shape[1::-1])
    if stored.shape != keras_shape:
        raise _differs(layer_name, f"has a {part} of shape {stored.shape}, where DualNet has {keras_shape}")
    axes = list(range(len(shape)))
    return np.ascontiguousarray(stored[()].transpose(axes[:-3:-1] + axes[:-2]), dtype=np.float32)


def _keras_layers(layer: Layer) -> Iterator[_Expected]:
    shapes = list(layer.weight_shapes.items())
    settings: dict[str, Any] = {"activation": "relu" if layer.activation == "relu" else "linear"}
    if layer.kernel:
        settings |= {"filters": layer.outputs, "strides": (1, 1, 1), "dilation_rate": (1, 1, 1)} | _CHANNELS_LAST
        settings |= {"padding": "same" if layer.kernel == 3 else "valid"}
    yield _Expected("Conv3D" if layer.kernel else "Dense", settings, dict(shapes[:2]))
    if layer.normalised:
        yield _Expected("BatchNormalization", {"epsilon": NORM_EPSILON}, dict(shapes[2:]))
    if layer.activation == "leaky":
        yield _Expected("LeakyReLU", {"alpha": LEAK})
    if any(layer.pool_padding):
        yield _Expected("ZeroPadding3D", {"padding": [(side, side) for side in layer.pool_padding]})
    if layer.pool:
        yield _Expected("MaxPooling3D", {"pool_size": layer.pool, "strides": layer.pool, "padding": "valid"})


def _same(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, float):
        return isinstance(found, float) and math.isclose(found, wanted, rel_tol=1e-6)  # Keras stores float32
    return json.dumps(found) == json.dumps(wanted)


def _differs(layer_name: str, how: str) -> InputError:
    return InputError(f"This is not the DualNet architecture: layer '{layer_name}' {how}. Use the published weights.")
