"""The bundled model. It has never seen a patient, and is for synthetic scans only."""

from pathlib import Path

DEMO_MODEL = Path(__file__).with_name("demo_model.onnx")
