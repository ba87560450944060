import shutil

import pytest
from hypothesis import settings

from nodalstaging.cli.main import main
from support.commands import Outcome, shared_data_folder

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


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
