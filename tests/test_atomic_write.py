import pytest

from hailmap.atomic_write import replacing


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("model", "old")]


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "model"
    path.touch(0o600)
    with replacing(path) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
