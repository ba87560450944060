"""The pages and pictures of screening, calibration, evaluation and training."""
