"""The commands that screen nodes and make models."""

COMMANDS = {
    "screen": "ENE probability and heat map for the nodes of one CT",
    "cohort": "screen every scan of a manifest into one table",
    "check": "test that this computer screens rightly, on its CPU and its graphics card",
    "model import": "turn DualNet's Keras weights into a model file",
    "model info": "describe a model file",
    "model calibrate": "calibrate a model and choose its thresholds",
    "model train": "train a DualNet on labelled nodes",
    "model evaluate": "ROC, calibration and robustness on a labelled cohort",
}
