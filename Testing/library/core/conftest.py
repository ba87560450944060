import tarfile

import pytest


@pytest.fixture(scope="session")
def unpacked(shared_data, tmp_path_factory):
    """The folder that one of the public archives unpacks to."""

    def unpack(name):
        folder = tmp_path_factory.getbasetemp() / f"imaging-{name.replace('/', '-')}"
        if not folder.exists():
            with tarfile.open(shared_data / f"{name}.tar.xz") as archive:
                archive.extractall(folder, filter="data")
        return folder

    return unpack
