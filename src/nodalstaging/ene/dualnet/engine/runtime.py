"""ONNX Runtime, with its telemetry off."""

import os
import re
from contextlib import redirect_stdout
from io import StringIO
from typing import TypeAlias

import onnx

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when the library loads

import onnxruntime

onnxruntime.disable_telemetry_events()  # Windows has a switch of its own
onnxruntime.set_default_logger_severity(4)  # failures reach us as exceptions

CUDA = "CUDAExecutionProvider"
Session: TypeAlias = onnxruntime.InferenceSession
Value: TypeAlias = onnxruntime.OrtValue


class CudaUnavailableError(Exception):
    """The message says why, for a user."""


def prepare_cuda() -> str:
    """Load CUDA's libraries, ahead of a session, and return the first complaint about one, if any."""
    if CUDA not in onnxruntime.get_available_providers():
        raise CudaUnavailableError("this build of ONNX Runtime has no CUDA support")
    import ctypes

    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError as error:
        raise CudaUnavailableError("no NVIDIA driver was found") from error
    with redirect_stdout(StringIO()) as printed:  # it prints what it misses, and standard output may be JSON
        onnxruntime.preload_dlls()
    return next((line.strip() for line in printed.getvalue().splitlines() if "Failed" in line), "")


def cudas_words(error: Exception) -> str:
    """Pick the cause out of an error of ONNX Runtime's, which starts with lines of its own source code."""
    text = " ".join(str(error).split())
    cause = re.search(r"(CUDA|CUBLAS|CUDNN) (failure|error)[^;]*", text)
    return cause[0].strip() if cause else text[-200:]


def open_session(graph: onnx.ModelProto, device: str, threads: int) -> Session:
    """Open an ONNX Runtime session of the graph on a device."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # every node has other shapes
    # A spinning thread takes the core that the window, or the reader of the next scan, is waiting for.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # TF32 keeps 10 bits of each factor, which Winograd's transforms would amplify.
    providers = [(CUDA, {"use_tf32": "0"})] if device == "cuda" else []
    session = Session(graph.SerializeToString(), options, [*providers, "CPUExecutionProvider"], enable_fallback=0)
    if device == "cuda" and CUDA not in session.get_providers():
        raise CudaUnavailableError("the CUDA libraries are missing or do not suit the driver")
    return session
