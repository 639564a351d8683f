import os
import subprocess

import pytest


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A throwaway home folder and an otherwise empty environment. Stops the daemon that a test started there."""
    folder, path = tmp_path_factory.mktemp("home").resolve(), os.environ["PATH"]
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    environment = {"HOME": str(folder), "PATH": path, "HF_ENDPOINT": "offline"}
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(folder)
    yield folder
    for lock in folder.rglob("daemon.lock"):
        subprocess.run(["memtail", "--home", lock.parent, "stop"], env=environment, capture_output=True, check=True)


@pytest.fixture
def command():
    def run(*arguments):
        return subprocess.run(["memtail", *arguments], capture_output=True, text=True, check=True).stdout

    return run
