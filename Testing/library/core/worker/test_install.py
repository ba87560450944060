import zipfile

import numpy as np
import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.worker.install import install
from nodalstaging.core.worker.packages import missing


def write_wheel(folder, name, version="1.0", needs=None):
    folder.mkdir(exist_ok=True)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", "")
        requires = f"Requires-Dist: {needs}\n" if needs else ""
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


def test_the_version_that_fits_the_installed_numpy_is_installed_without_numpy(tmp_path):
    wheels, folder = tmp_path / "wheels é", tmp_path / "packages"
    write_wheel(wheels, "nodalstaging_sample", "1.0", needs=f"numpy=={np.__version__}")
    write_wheel(wheels, "nodalstaging_sample", "2.0", needs="numpy>=99")
    write_wheel(wheels, "numpy", "99.0")
    assert missing(["nodalstaging_sample", "numpy"], folder) == ["nodalstaging_sample"]
    install(folder, ["nodalstaging_sample"], wheels)
    assert sorted(each.name for each in folder.iterdir()) == [
        "nodalstaging_sample",
        "nodalstaging_sample-1.0.dist-info",
    ]
    assert missing(["nodalstaging_sample"], folder) == []


def test_a_failed_or_interrupted_install_changes_nothing(tmp_path):
    wheels, folder = tmp_path / "wheels", tmp_path / "add-ons" / "packages"
    write_wheel(wheels, "nodalstaging_sample")
    (folder / "earlier").mkdir(parents=True)

    def interrupt(_done, _total, activity):
        if activity == "Unpacking":
            raise KeyboardInterrupt

    with pytest.raises(InputError, match="Nothing was changed"):
        install(folder, ["nodalstaging_sample>=2"], wheels)
    with pytest.raises(KeyboardInterrupt):
        install(folder, ["nodalstaging_sample"], wheels, interrupt)
    assert [each.relative_to(folder.parent).as_posix() for each in folder.parent.rglob("*")] == [
        "packages",
        "packages/earlier",
    ]
