import importlib
import shutil
import zipfile

import numpy as np
import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.worker.graphics_card import CUDA_12_REQUIREMENT, CUDA_13_REQUIREMENT, card_from
from nodalstaging.core.worker.install import install
from nodalstaging.core.worker.packages import REQUIREMENTS, installed_gpu_requirement, missing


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


@pytest.fixture
def slicer_has(tmp_path, monkeypatch):
    """Puts packages where this Python and its pip find them, as another extension would."""
    site = tmp_path / "site-packages"
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))

    def add(name, version):
        write_wheel(tmp_path / "earlier", name, version)
        shutil.unpack_archive(tmp_path / "earlier" / f"{name}-{version}-py3-none-any.whl", site, "zip")
        importlib.invalidate_caches()

    return add


def test_an_old_package_in_slicer_blocks_nothing_and_counts_as_missing(tmp_path, slicer_has):
    slicer_has("statsmodels", "0.9")
    write_wheel(tmp_path / "wheels", "statsmodels", "0.14")
    assert missing(["statsmodels"], tmp_path / "packages") == ["statsmodels"]
    install(tmp_path / "packages", [REQUIREMENTS["statsmodels"]], tmp_path / "wheels")
    assert missing(["statsmodels"], tmp_path / "packages") == []


def test_cudas_libraries_go_beside_onnx_runtime_even_if_pytorch_brought_them(tmp_path, slicer_has):
    slicer_has("nvidia_sample", "1.0")
    write_wheel(tmp_path / "wheels", "nvidia_sample", "1.0")
    write_wheel(tmp_path / "wheels", "onnxruntime_gpu", "99.0", needs="nvidia_sample")
    install(tmp_path / "packages", ["onnxruntime-gpu==99.0"], tmp_path / "wheels")
    assert (tmp_path / "packages" / "nvidia_sample").is_dir()
    assert installed_gpu_requirement(tmp_path / "packages") == "onnxruntime-gpu[cuda,cudnn]==99.0"


def test_a_conflict_with_slicers_numpy_is_named(tmp_path):
    write_wheel(tmp_path / "wheels", "nodalstaging_sample", needs="numpy>=99")
    write_wheel(tmp_path / "wheels", "numpy", "99.0")
    with pytest.raises(InputError, match=rf"conflict .* depends on numpy>=99; Slicer has numpy=={np.__version__}"):
        install(tmp_path / "packages", ["nodalstaging_sample"], tmp_path / "wheels")


@pytest.mark.parametrize(
    ("answer", "requirement", "words"),
    [
        ("8.9, 581.15, NVIDIA GeForce RTX 4070\r\n", CUDA_13_REQUIREMENT, "RTX 4070 with driver 581.15"),
        ("8.6, 550.54.14, NVIDIA RTX A2000\n", CUDA_12_REQUIREMENT, "CUDA 12"),
        ("6.1, 580.65.06, Quadro P1000\n", CUDA_12_REQUIREMENT, "CUDA 12"),
        ("3.5, 470.1, Tesla K40\n7.5, 515.43, Quadro T1000\n", None, "T1000 has driver 515.43. Update it"),
        ("3.5, 530.1, Tesla K40\n", None, "too old"),
        ("No devices were found\n", None, "No devices were found"),
    ],
)
def test_the_release_suits_the_driver_and_the_card(answer, requirement, words):
    card = card_from(answer)
    assert card.requirement == requirement
    assert words in card.description
