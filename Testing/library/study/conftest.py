import shutil

import pytest

from support.study import make_packs


@pytest.fixture(scope="session")
def _packed_once(tmp_path_factory, narrow_model):
    folder = tmp_path_factory.mktemp("packed")
    make_packs(folder, narrow_model)
    return folder


@pytest.fixture
def packed(_packed_once, tmp_path):
    """A frozen sequential study of three scans and five nodes, and its two unread packs."""
    folder = shutil.copytree(_packed_once, tmp_path / "copy é")
    return folder / "study", sorted((folder / "packs").iterdir())
