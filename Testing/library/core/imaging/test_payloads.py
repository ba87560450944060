"""However a header is spelled, our own inflation gives ITK's voxels, or the file is refused as ITK refuses it."""

import gzip
import zlib

import numpy as np
import pytest
import SimpleITK as sitk

from nodalstaging.core.imaging.scans import read_scan

VOXELS = np.arange(-30, 30, dtype="<i2").reshape(3, 4, 5)
META = "NDims = 3\nBinaryData = True\n{}\nElementSpacing = 1 1 2\nDimSize = 5 4 3\nElementType = MET_SHORT\n"
NRRD = (
    "NRRD0004\ntype: short\ndimension: 3\nspace: LPS\nsizes: 5 4 3\nspace directions: (1,0,0) (0,1,0) (0,0,2)\n{}\n\n"
)


def assert_read_as_itk_does(path):
    assert np.array_equal(read_scan(path).voxels, sitk.GetArrayFromImage(sitk.ReadImage(path)))


@pytest.mark.parametrize(
    "order", ["", "ElementByteOrderMSB = true", "BinaryDataByteOrderMSB = False", "BinaryDataByteOrderMSB=1"]
)
@pytest.mark.parametrize("packed", ["True", "true", "False"])
def test_a_metaimage_header(tmp_path, order, packed):
    data = VOXELS.tobytes() if packed == "False" else zlib.compress(VOXELS.tobytes())
    header = META.format(f"CompressedData = {packed}\nCompressedDataSize = {len(data)}\n{order}".strip())
    (tmp_path / "ct.mha").write_bytes(f"{header}ElementDataFile = LOCAL\n".encode() + data)
    assert_read_as_itk_does(tmp_path / "ct.mha")


@pytest.mark.parametrize("order", ["endian: little", "endian: big", "endian: BIG", "Endian: big"])
@pytest.mark.parametrize("encoding", ["gzip", "GZIP", "gz", "raw"])
def test_a_nrrd_header(tmp_path, order, encoding):
    data = VOXELS.tobytes() if encoding == "raw" else gzip.compress(VOXELS.tobytes())
    (tmp_path / "ct.nrrd").write_bytes(NRRD.format(f"{order}\nencoding: {encoding}").encode() + data)
    assert_read_as_itk_does(tmp_path / "ct.nrrd")
