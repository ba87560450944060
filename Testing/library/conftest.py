import shutil

import pytest

from nodalstaging.cli import main


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder that `demo` writes. Tests share it, so they write elsewhere."""
    folder = tmp_path_factory.mktemp("demo")
    assert main(["demo", "--out", str(folder)]) == 0
    yield folder
    shutil.rmtree(folder)
