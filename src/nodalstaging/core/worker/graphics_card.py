"""What NVIDIA's driver says about this computer's graphics card, and the ONNX Runtime release that suits it."""

import re
import subprocess
from dataclasses import dataclass

# From 1.27 the GPU wheel is built for CUDA 13, which needs driver 580 and a Turing card or later. 1.26 is for CUDA 12.
CUDA_13_REQUIREMENT = "onnxruntime-gpu[cuda,cudnn]>=1.27"
CUDA_12_REQUIREMENT = "onnxruntime-gpu[cuda,cudnn]>=1.21,<1.27"
_OLDEST_DRIVER = {13: 580, 12: 525}
_OLDEST_COMPUTE_CAPABILITY = {13: 7.5, 12: 5.0}
_PATIENCE_S = 20


@dataclass(frozen=True)
class GraphicsCard:
    description: str  # a sentence for the user
    requirement: str | None = None  # None where no release can use it


def find_graphics_card() -> GraphicsCard:
    """Ask the driver about the card that CUDA would use, which is the most capable one."""
    try:
        asked = subprocess.run(
            ["nvidia-smi", "--query-gpu=compute_cap,driver_version,name", "--format=csv,noheader"],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE_S,
            check=False,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.TimeoutExpired):
        return GraphicsCard("No NVIDIA driver was found, so screening runs on the CPU.")
    return card_from(asked.stdout or asked.stderr)


def card_from(answer: str) -> GraphicsCard:
    """Read nvidia-smi's lines of compute capability, driver version and name."""
    if not (cards := re.findall(r"(?m)^(\d+\.\d+), ((\d+)[\d.]*), (.+?)\s*$", answer)):
        words = answer.strip().partition("\n")[0]
        return GraphicsCard(f"The NVIDIA driver named no usable card ({words}). Update it to use the card.")
    capability, driver, driver_major, name = max(cards, key=lambda card: float(card[0]))
    for cuda, requirement in ((13, CUDA_13_REQUIREMENT), (12, CUDA_12_REQUIREMENT)):
        if int(driver_major) >= _OLDEST_DRIVER[cuda] and float(capability) >= _OLDEST_COMPUTE_CAPABILITY[cuda]:
            return GraphicsCard(f"{name} with driver {driver} can be used, through CUDA {cuda}.", requirement)
    if float(capability) < _OLDEST_COMPUTE_CAPABILITY[12]:
        return GraphicsCard(f"{name} is too old for CUDA 12, so screening runs on the CPU.")
    return GraphicsCard(f"{name} has driver {driver}. Update it to {_OLDEST_DRIVER[12]} or later to use the card.")
