import errno
import os
import stat

import pytest

from engine.atomic import is_leftover, temp_path, write_atomic

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.mark.parametrize("name", ["a.txt", "x" * 251 + ".txt", "é" * 125 + ".txt"])
def test_writes_and_replaces_leaving_nothing_else(tmp_path, name):
    write_atomic(tmp_path / name, b"old")
    write_atomic(tmp_path / name, b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: b"new"}


@posix_only
def test_keeps_permissions_and_follows_a_link(tmp_path):
    real, link = tmp_path / "real.txt", tmp_path / "link.txt"
    real.write_bytes(b"old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_atomic(link, b"new")
    assert link.is_symlink()
    assert real.read_bytes() == b"new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_removes_what_a_killed_run_left(tmp_path):
    target = tmp_path / "a.txt"
    temp_path(target).write_bytes(b"half of something long")
    assert is_leftover(temp_path(target).name)
    assert not is_leftover(".stylecap-notes.tmp")
    write_atomic(target, b"new")
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_bytes() == b"new"


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_fault_leaves_the_old_file_alone(tmp_path, monkeypatch, fault):
    def fail(descriptor):
        raise fault

    target = tmp_path / "a.txt"
    target.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        write_atomic(target, b"new")
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_bytes() == b"old"


@posix_only
def test_does_not_replace_a_pipe_or_a_folder(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="Not a regular file"):
        write_atomic(tmp_path / "pipe", b"new")
    with pytest.raises(IsADirectoryError):
        write_atomic(tmp_path, b"new")


def test_does_not_replace_a_read_only_file(tmp_path):
    target = tmp_path / "a.txt"
    target.write_bytes(b"old")
    target.chmod(0o444)
    if os.access(target, os.W_OK):
        pytest.skip("this user may write to anything")
    with pytest.raises(PermissionError):
        write_atomic(target, b"new")
    assert target.read_bytes() == b"old"
