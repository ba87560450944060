"""The model's results for one scan, in a form that no viewer, editor or Add Data can read.

The key travels in the pack, as it must with no server. This stops a glance, not a programmer.
Nothing is compressed, so a file's size says nothing about its results.
"""

import hashlib
import hmac
import struct
from collections.abc import Mapping

import numpy as np

from nodalstaging.core.imaging.codec import volume_bytes, volume_from
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.predictions.result import NodeResult

_NODE = struct.Struct("<16sdd?QQ")  # id, two probabilities, the call, the lengths of its warnings and its map
_CHECK_BYTES = 32


def seal(results: Mapping[str, NodeResult], key: str) -> bytes:
    """Scramble results by node ID."""
    parts = []
    for node, result in results.items():
        warnings = "\n".join(result.warnings).encode()
        heat = b"" if result.heat_map is None else volume_bytes(_as_type(result.heat_map, np.float16), compression=0)
        numbers = (result.p_ene, result.p_metastasis, result.ene_call)
        parts += [_NODE.pack(node.encode(), *numbers, len(warnings), len(heat)), warnings, heat]
    plain = b"".join(parts)
    check = hmac.digest(key.encode(), plain, "sha256")
    return check + _scrambled(plain, key, check)


def unseal(sealed: bytes, key: str) -> dict[str, NodeResult]:
    """Unscramble results. Raises `ValueError` if the bytes are damaged, or are another scan's."""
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
        heat = _as_type(volume_from(plain[heat_start:start]), np.float32) if heat_length else None
        results[node.rstrip(b"\0").decode()] = NodeResult(
            p_ene=p_ene, p_metastasis=p_metastasis, ene_call=call, warnings=warnings, heat_map=heat
        )
    return results


def _as_type(heat: Volume, kind: type[np.floating]) -> Volume:
    return Volume(heat.voxels.astype(kind), heat.affine)


def _scrambled(data: bytes, key: str, nonce: bytes) -> bytes:
    stream = hashlib.shake_256(key.encode() + nonce).digest(len(data))
    return (np.frombuffer(data, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()
