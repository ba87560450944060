import pytest

from nodalstaging.ene.scan_caption import ScanCaption


@pytest.mark.parametrize(
    ("name", "number", "words"),
    [
        ("Roe^Jane^Mary^^", "12 ", "Roe, Jane Mary, ID 12"),
        ("Yamada^Tarou=山田^太郎", "", "Yamada, Tarou"),
        ("=山田^太郎", "", "山田, 太郎"),
        ("^^^", "12", "ID 12"),
        ("", "", ""),
    ],
)
def test_a_patient_is_worded_from_whatever_the_header_has(name, number, words):
    assert ScanCaption(name, number).patient == words


def test_no_traceback_can_name_the_patient():
    assert "Roe" not in repr(ScanCaption("Roe"))
