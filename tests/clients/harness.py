"""A throwaway home folder with memtail, a mock model and real assistants in it."""

import json
import os
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Sequence
from pathlib import Path

from clients import Client
from mock_model import REPLY, MockModel

MEMTAIL = os.environ["MEMTAIL_BIN"]

# Only there to end a test that has failed.
TIMEOUT = 120


class Home(unittest.TestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))).resolve()
        self.model = self.enterContext(MockModel())
        self.addCleanup(self.model.shutdown)
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HF_HUB_OFFLINE": "1"}
        self.prompts: list[str] = []
        self.addCleanup(self.memtail, "stop")

    def configure(self, *clients: Client) -> None:
        for client in clients:
            for path, text in client.files(self.model.url).items():
                self.write(path, text)
            self.env |= client.variables(self.model.url)
            if client.stop:
                self.addCleanup(self.execute, client.stop, self.home)

    def install(self, *clients: Client) -> None:
        self.memtail("install", "--yes", "--only", ",".join(client.name for client in clients))

    def write(self, path: str, text: str) -> None:
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(text)

    def project(self, name: str = "shop") -> Path:
        folder = self.home / "code" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def say(self, client: Client, prompt: str, project: str = "shop") -> str:
        """Holds a new conversation, and returns all that the model received in it."""
        self.model.requests.clear()
        self.prompts.append(prompt)
        self.assertIn(REPLY, self.execute([*client.command, prompt], self.project(project)))
        return json.dumps(self.model.requests, ensure_ascii=False)

    def memtail(self, *arguments: str) -> str:
        return self.execute([MEMTAIL, *arguments], self.home)

    def execute(self, command: Sequence[str], folder: Path) -> str:
        done = subprocess.run(
            command,
            cwd=folder,
            env=self.env | {"PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        self.assertEqual(done.returncode, 0, f"{command}: {done.stdout}{done.stderr}")
        return done.stdout

    def turns(self, **fields: str) -> list[str]:
        """The texts of the stored turns that have these fields."""
        exported = map(json.loads, self.memtail("export", "--turns").splitlines())
        return [turn["text"] for turn in exported if fields.items() <= turn.items()]

    def assert_only_prompts_came_back(self) -> None:
        self.until(lambda: len(self.turns(role="assistant")) >= len(self.prompts))
        self.assertCountEqual(self.turns(role="user"), [prompt.replace("$", "/") for prompt in self.prompts])
        self.assertEqual(set(self.turns(role="assistant")), {REPLY})

    def until_remembered(self, words: str) -> None:
        self.until(lambda: words in self.memtail("list"))

    def until(self, holds: Callable[[], object], describe: Callable[[], str] = str) -> None:
        deadline = time.monotonic() + TIMEOUT
        while not holds():
            if time.monotonic() > deadline:
                self.fail(f"gave up waiting:\n{describe()}\n{self.memtail('list', '--all')}\n{self.turns()}")
            time.sleep(0.1)


class Terminal:
    """An assistant's terminal UI, in a tmux server of its own."""

    def __init__(self, test: Home, command: str, ready: str) -> None:
        self.test = test
        self.tmux("new-session", "-d", "-x", "150", "-y", "150", command)
        test.addCleanup(self.tmux, "kill-server")
        self.until_shown(ready)
        # Keys that come too early are dropped.
        test.until(lambda: self.press("~", "~") or "~~" in self.screen(), self.screen)
        self.press("C-u")

    def tmux(self, *arguments: str) -> str:
        return self.test.execute(["tmux", "-S", str(self.test.home / "tmux"), *arguments], self.test.project())

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def until_shown(self, text: str) -> None:
        self.test.until(lambda: text in self.screen(), self.screen)

    def press(self, *keys: str) -> None:
        for key in keys:
            # Keys that come faster than this are taken for a paste.
            time.sleep(0.6)
            self.tmux("send-keys", key)

    def enter(self, text: str) -> None:
        self.tmux("send-keys", "-l", text)
        self.until_shown(text[-20:])
        self.press("Enter")

    def say(self, prompt: str) -> None:
        replies = self.screen().count(REPLY)
        self.enter(prompt)
        self.test.until(lambda: self.screen().count(REPLY) > replies, self.screen)
        time.sleep(0.6)
