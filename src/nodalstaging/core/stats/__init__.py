"""ROC, multi-reader analysis, agreement, calibration measures and power."""
