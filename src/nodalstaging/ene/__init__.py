"""DualNet: inputs, architecture, model files, inference, calibration and training."""
