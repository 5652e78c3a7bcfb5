"""The lock between processes. An owner on another host is an owner file with another host id."""

import os
import signal
import subprocess
import sys
import time

import pytest

from mtm import locking
from mtm.locking import LEASE_SECONDS, LeaseLock

PREAMBLE = "import time; from pathlib import Path; from mtm.locking import LeaseLock\n"
INCREMENT = """
for _ in range(50):
    with LeaseLock(Path("lease")):
        count = int(Path("count").read_text())
        time.sleep(0.001)
        Path("count").write_text(str(count + 1))
"""
HOLD = "LeaseLock(Path('lease')).acquire(); print(flush=True); time.sleep(600)"


@pytest.fixture
def lock(tmp_path):
    return LeaseLock(tmp_path / "lease")


def start_script(script, directory):
    command = [sys.executable, "-c", PREAMBLE + script]
    return subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE)


def set_heartbeat_age(lock, age_seconds):
    (owner_file,) = lock.path.iterdir()
    os.utime(owner_file, (time.time() - age_seconds,) * 2)


def move_owner_to_other_host(lock):
    (owner_file,) = lock.path.iterdir()
    owner_file.rename(lock.path / f"otherhost-{owner_file.name.partition('-')[2]}")


@pytest.mark.slow
def test_processes_that_race_for_expired_lease_exclude_each_other(lock, tmp_path):
    (tmp_path / "count").write_text("0")
    with lock:
        move_owner_to_other_host(lock)
    set_heartbeat_age(lock, 2 * LEASE_SECONDS)
    for process in [start_script(INCREMENT, tmp_path) for _ in range(4)]:
        process.communicate()
    assert (tmp_path / "count").read_text() == "200"
    assert [path.name for path in tmp_path.iterdir()] == ["count"]


@pytest.mark.slow
def test_local_owner_keeps_lock_while_suspended_and_loses_it_when_killed(lock, tmp_path):
    with start_script(HOLD, tmp_path) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGSTOP)
            set_heartbeat_age(lock, 2 * LEASE_SECONDS)
            assert not lock.try_acquire()
            set_heartbeat_age(lock, 0)
        finally:
            process.kill()
    assert not lock.is_held()
    with lock:
        assert LeaseLock(lock.path).is_held()


@pytest.mark.parametrize(("age", "is_held"), [(0, True), (0.5, True), (2, False), (-100, False)])
def test_lease_of_other_host_expires(lock, age, is_held):
    with lock:
        move_owner_to_other_host(lock)
    set_heartbeat_age(lock, age * LEASE_SECONDS)
    assert lock.is_held() == is_held
    assert lock.try_acquire() != is_held
    lock.release()


def test_expired_owner_does_not_release_its_successor(lock):
    successor = LeaseLock(lock.path)
    with lock:
        move_owner_to_other_host(lock)
        set_heartbeat_age(lock, 2 * LEASE_SECONDS)
        successor.acquire()
    assert not lock.try_acquire()
    successor.release()


def test_heartbeat_renews_lease(lock, monkeypatch):
    monkeypatch.setattr(locking, "HEARTBEAT_SECONDS", 0.01)
    with lock:
        (owner_file,) = lock.path.iterdir()
        os.utime(owner_file, (0, 0))
        for _ in range(1000):
            if owner_file.stat().st_mtime:
                break
            time.sleep(0.01)
        move_owner_to_other_host(lock)
    assert lock.is_held()


def test_symbolic_link_is_not_followed(lock, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/old.txt").touch()
    lock.path.symlink_to(tmp_path / "notes")
    set_heartbeat_age(lock, 2 * LEASE_SECONDS)
    with pytest.raises(OSError, match="symbolic link"):
        lock.acquire()
    assert (tmp_path / "notes/old.txt").exists()
