"""The model's results for one scan, in a form that no viewer, editor or Add Data can read.

The key travels in the pack, as it must with no server. This stops a glance, not a programmer.
Nothing is compressed, so a file's size says nothing about its results.
"""

import hashlib
import hmac
import struct
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nodalstaging.imaging.volume import Volume
from nodalstaging.study.voxels import volume_bytes, volume_from

_NODE = struct.Struct("<16sdd?QQ")  # id, two probabilities, the call, the lengths of its warnings and its map
_CHECK_BYTES = 32


@dataclass(frozen=True, repr=False)  # no repr, so that no traceback or log can show it
class Assistance:
    p_ene: float
    p_metastasis: float
    ene_call: bool
    warnings: tuple[str, ...]
    heat_map: Volume


def seal(results: Mapping[str, Assistance], key: str) -> bytes:
    parts = []
    for node, result in results.items():
        warnings = "\n".join(result.warnings).encode()
        heat = volume_bytes(Volume(result.heat_map.voxels.astype(np.float16), result.heat_map.affine), compression=0)
        numbers = (result.p_ene, result.p_metastasis, result.ene_call)
        parts += [_NODE.pack(node.encode(), *numbers, len(warnings), len(heat)), warnings, heat]
    plain = b"".join(parts)
    check = hmac.digest(key.encode(), plain, "sha256")
    return check + _scrambled(plain, key, check)


def unseal(sealed: bytes, key: str) -> dict[str, Assistance]:
    """Raises `ValueError` if the bytes are damaged, or are another scan's."""
    check = sealed[:_CHECK_BYTES]
    plain = _scrambled(sealed[_CHECK_BYTES:], key, check)
    if check != hmac.digest(key.encode(), plain, "sha256"):
        raise ValueError("damaged seal")
    results, start = {}, 0
    while start < len(plain):
        node, p_ene, p_metastasis, call, warnings_length, heat_length = _NODE.unpack_from(plain, start)
        heat_start = start + _NODE.size + warnings_length
        warnings = tuple(plain[start + _NODE.size : heat_start].decode().splitlines())
        start = heat_start + heat_length
        heat = volume_from(plain[heat_start:start])
        heat = Volume(heat.voxels.astype(np.float32), heat.affine)
        results[node.rstrip(b"\0").decode()] = Assistance(p_ene, p_metastasis, call, warnings, heat)
    return results


def _scrambled(data: bytes, key: str, nonce: bytes) -> bytes:
    stream = hashlib.shake_256(key.encode() + nonce).digest(len(data))
    return (np.frombuffer(data, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()
