import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.files.writing import whole_file, whole_folder, write_text


def fail_inside(manager, write):
    with manager as draft:
        write(draft)
        raise OSError(28, "No space left on device")


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    write_text(tmp_path / "out.txt", "old")
    with pytest.raises(InputError, match="No space left"):
        fail_inside(whole_file(tmp_path / "out.txt"), lambda draft: draft.write_text("half"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_appears_whole_or_not_at_all_and_replaces_nothing(tmp_path):
    with pytest.raises(InputError, match="No space left"):
        fail_inside(whole_folder(tmp_path / "out"), lambda draft: (draft / "half").touch())
    assert not list(tmp_path.iterdir())
    with whole_folder(tmp_path / "out") as draft:
        (draft / "whole").touch()
    with pytest.raises(InputError, match="already exists"), whole_folder(tmp_path / "out"):
        pass
    assert (tmp_path / "out" / "whole").exists()


def test_an_input_is_not_overwritten_under_another_spelling(tmp_path):
    write_text(tmp_path / "sub" / "in.txt", "input")
    with pytest.raises(InputError, match="one of the inputs"):
        write_text(tmp_path / "sub" / ".." / "sub" / "in.txt", "output", [tmp_path / "sub" / "in.txt"])


@given(st.lists(st.one_of(st.text(max_size=300), st.sampled_from(["a", "A", "a_2", "CON", "..", "a/b"]))))
def test_file_stems_are_safe_and_unique(names):
    stems = file_stems(names)
    assert len({stem.casefold() for stem in stems}) == len(names)
    for stem in stems:
        assert 0 < len(stem.encode()) < 220
        assert not set(stem) & set('<>:"/\\|?*. \0')
        assert stem.upper() != "CON"
