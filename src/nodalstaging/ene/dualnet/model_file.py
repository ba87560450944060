"""Model files: a plain ONNX graph, with the card and a checksum in its metadata."""

import hashlib
import mmap
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import whole_file
from nodalstaging.ene.dualnet.architecture import Architecture, Weights, dualnet
from nodalstaging.ene.dualnet.card import PREPROCESSING, ModelCard
from nodalstaging.ene.dualnet.plain_graph import plain_graph

_CARD_KEY = "nodalstaging.card"
_CHECKSUM_KEY = "nodalstaging.sha256"


@dataclass(frozen=True)
class Model:
    card: ModelCard
    weights: Weights

    @property
    def architecture(self) -> Architecture:
        return dualnet(self.card.width, self.card.uses_hpv)


def write_model(model: Model, path: Path, inputs: Iterable[Path] = ()) -> ModelCard:
    """Write the file, and return its card with the checksum. A caller that lets go of `model` saves that memory."""
    weights = {name: np.ascontiguousarray(array, dtype=np.float32) for name, array in model.weights.items()}
    for name, shape in model.architecture.weight_shapes.items():
        if weights[name].shape != shape:
            raise ValueError(f"{name} has shape {weights[name].shape}, not {shape}")
        if not np.isfinite(weights[name]).all() or (name.endswith(".variance") and weights[name].min() < 0):
            raise InputError(f"The weights of {name} hold impossible numbers. Use another copy of the weights.")
    card_json = replace(model.card, sha256="").to_json()
    checksum = _checksum(card_json, (weights[name] for name in model.architecture.weight_shapes))
    graph = plain_graph(model.architecture, weights)
    onnx.helper.set_model_props(graph, {_CARD_KEY: card_json, _CHECKSUM_KEY: checksum})
    card = replace(model.card, sha256=checksum)
    del model, weights
    with whole_file(path, inputs) as draft:
        onnx.save(graph, draft, format="protobuf")
    return card


def copy_model(
    source: Path, change: Callable[[ModelCard], ModelCard], path: Path, inputs: Iterable[Path] = ()
) -> ModelCard:
    """Write the same weights under a changed card, and return that card."""
    graph, card = _opened(source)
    card = change(card)
    card_json = replace(card, sha256="").to_json()
    checksum = _checksum(card_json, (array for _, array in _weights(graph, card)))
    # The metadata is the file's last field, so it is exchanged without another copy of the weights in memory.
    old, new = onnx.ModelProto(metadata_props=graph.metadata_props).SerializeToString(), onnx.ModelProto()
    onnx.helper.set_model_props(new, {_CARD_KEY: card_json, _CHECKSUM_KEY: checksum})
    with whole_file(path, (source, *inputs)) as draft, shutil.copyfile(source, draft).open("rb+") as file:
        start = file.seek(-len(old), os.SEEK_END)
        if file.read() != old:
            raise InputError(f"{source.name} was rewritten by another program. Import or train the model again.")
        file.truncate(file.seek(start))
        file.write(new.SerializeToString())
    return replace(card, sha256=checksum)


def read_model(path: Path) -> Model:
    """Read a model file, and refuse one in which any weight, or anything on the card, is not as it was written."""
    weights: dict[str, np.ndarray] = {}
    return Model(_opened(path, weights)[1], weights)


def _weights(graph: onnx.ModelProto, card: ModelCard) -> Iterator[tuple[str, np.ndarray]]:
    """Copies, one at a time."""
    stored = {tensor.name: tensor for tensor in graph.graph.initializer}
    for name, shape in dualnet(card.width, card.uses_hpv).weight_shapes.items():
        yield name, np.frombuffer(stored[name].raw_data, "<f4").reshape(shape)


def _opened(path: Path, kept: dict[str, np.ndarray] | None = None) -> tuple[onnx.ModelProto, ModelCard]:
    """The checked file. The weights that the check had to copy go into `kept`."""
    if path.suffix.lower() in (".h5", ".hdf5"):
        raise InputError(f"{path.name} holds Keras weights. Turn it into a model file with 'model import' first.")
    damaged = InputError(f"{path.name} is damaged or is not a model file. Copy it again, or import the weights again.")
    try:
        with (
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped,
            memoryview(mapped) as stored,
        ):
            graph = onnx.ModelProto.FromString(stored)
        metadata = {entry.key: entry.value for entry in graph.metadata_props}
        if _CARD_KEY not in metadata:
            raise InputError(f"{path.name} is not a NodalStaging model. Make one with 'model import' or 'model train'.")
        card = ModelCard.from_json(metadata[_CARD_KEY])
        arrays = (array if kept is None else kept.setdefault(name, array) for name, array in _weights(graph, card))
        checksum = _checksum(metadata[_CARD_KEY], arrays)
        if checksum != metadata[_CHECKSUM_KEY]:
            raise damaged
    except OSError as error:
        raise InputError(
            f"The model {path} could not be read ({error.strerror}). Choose the model file again."
        ) from error
    except (DecodeError, KeyError, TypeError, ValueError) as error:
        raise damaged from error
    if card.preprocessing != PREPROCESSING:
        raise InputError(f"{path.name} needs inputs that this NodalStaging cannot prepare. Update NodalStaging.")
    return graph, replace(card, sha256=checksum)


def _checksum(card_json: str, arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256(card_json.encode())
    with ThreadPoolExecutor(1) as hasher:  # while the next array is being copied out of its file
        hashed = hasher.submit(digest.update, b"")
        for array in arrays:
            hashed.result()
            hashed = hasher.submit(digest.update, array.data)
    return digest.hexdigest()
