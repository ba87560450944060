"""Training, calibrating and evaluating a model on labelled nodes."""
