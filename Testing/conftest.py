import os
import re
import shutil
import sys

import pytest
from hypothesis import settings

from nodalstaging.cli import main
from support.commands import Outcome, shared_data_folder

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
sys.modules["matplotlib.pyplot"] = None  # no report may load it, because it starts a window system

# CI has the public data and every library. It may lack only these.
_MAY_BE_SKIPPED = "GPU|CUDA|NVIDIA|3D Slicer|POSIX|fork|Windows"


def _failed_if_skipped_in_ci(report):
    if os.environ.get("CI") and report.skipped and not re.search(_MAY_BE_SKIPPED, report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"CI may not skip this. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))


@pytest.fixture(scope="session")
def shared_data():
    return shared_data_folder()


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""

    def run(*words):
        capsys.readouterr()
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def full_model(tmp_path_factory):
    """The full-size reference model; its Keras file lies beside it."""
    from support.dualnet import write_full_model

    folder = tmp_path_factory.mktemp("full_model")
    yield write_full_model(folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def narrow_model(tmp_path_factory):
    from support.dualnet import write_narrow_model

    return write_narrow_model(tmp_path_factory.mktemp("narrow_model") / "narrow.onnx")
