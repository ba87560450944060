"""The script that `slicer_app` gives to Slicer."""

import importlib
import json
import os
import sys
import traceback
from pathlib import Path

import qt
import slicer


def follow_plan():
    plan = json.loads(os.environ["NODALSTAGING_TEST_PLAN"])
    sys.path += plan["path"]
    # Qt has chosen its settings folder by now, and pip must find the user's own configuration.
    os.environ["XDG_CONFIG_HOME"] = plan["config_home"]
    try:
        importlib.import_module("support.gui").prepare_application()
        module, name = plan["function"].split(":")
        result = getattr(importlib.import_module(module), name)(**plan["arguments"])
        Path(plan["folder"], "result.json").write_text(json.dumps(result), encoding="utf-8")
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        sys.__stderr__.flush()
        os._exit(1)  # a Slicer that is too broken to quit must not hang the tests
    slicer.util.exit(0)


qt.QTimer.singleShot(0, follow_plan)
