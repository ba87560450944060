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
    code = 1
    try:
        importlib.import_module("support.gui").prepare_application()
        module, name = plan["function"].split(":")
        result = getattr(importlib.import_module(module), name)(**plan["arguments"])
        Path(plan["folder"], "result.json").write_text(json.dumps(result), encoding="utf-8")
        code = 0
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        slicer.util.exit(code)


qt.QTimer.singleShot(0, follow_plan)
