"""The archive and the wheel, in a throwaway home folder with no compiler in reach. `run` starts this."""

import json
import os
import plistlib
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import unittest
from pathlib import Path

[ARCHIVE] = Path(os.environ["MEMTAIL_DIST"]).glob("*.tar.gz")
[WHEEL] = Path(os.environ["MEMTAIL_DIST"]).glob("*.whl")
TOOLS = Path(sys.executable).parent
UV = TOOLS / "uv"


class Home(unittest.TestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a&b "))).resolve()
        self.programs = self.home / ".local/bin"
        self.programs.mkdir(parents=True)
        self.env = {"HOME": str(self.home), "PATH": str(self.programs), "HF_HUB_OFFLINE": "1"}
        self.env |= {"UV_OFFLINE": "1", "UV_PYTHON": sys.executable}

    def execute(self, *command: str | Path, stdin: str = "", status: int = 0) -> str:
        done = subprocess.run(command, cwd=self.home, env=self.env, input=stdin, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, f"{command}: {done.stdout}{done.stderr}")
        return done.stdout + done.stderr

    def memtail(self, *arguments: str, status: int = 0) -> str:
        return self.execute(self.programs / "memtail", *arguments, status=status)

    def set_up_memtail(self) -> None:
        self.addCleanup(self.memtail, "stop")
        self.memtail("install", "--yes", "--only", "claude-code")
        self.memtail("remember", "The staging database is on port 6543.")

    def assert_the_hook_tells(self) -> None:
        settings = json.loads((self.home / ".claude/settings.json").read_text())
        [[hook]] = [group["hooks"] for group in settings["hooks"]["UserPromptSubmit"]]
        event = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "Which port is the staging database on?"})
        self.assertIn("6543", self.execute("/bin/sh", "-c", f"{hook['command']} --deadline 60000", stdin=event))
        self.memtail("selfcheck")

    def unpack(self) -> Path:
        with tarfile.open(ARCHIVE) as archive:
            archive.extractall(self.home, filter="data")
        folder = self.home / ARCHIVE.name.removesuffix(".tar.gz")
        shutil.move(folder / "memtail", self.programs)
        return folder


class Packages(Home):
    def test_the_archive(self) -> None:
        folder = self.unpack()
        [plugin] = json.loads((folder / ".claude-plugin/marketplace.json").read_text())["plugins"]
        self.assertIn("memtail ", self.execute(folder / plugin["source"] / "launch", "--version"))
        self.assertIn("== rusqlite", (folder / "THIRD-PARTY-LICENSES").read_text())
        shutil.rmtree(folder)
        self.set_up_memtail()
        self.assert_the_hook_tells()

    def test_the_hooks_outlive_a_change_from_uv_to_pipx(self) -> None:
        self.execute(UV, "tool", "install", WHEEL)
        self.set_up_memtail()
        self.assert_the_hook_tells()
        self.execute(UV, "tool", "uninstall", "memtail")
        self.execute(TOOLS / "pipx", "install", WHEEL)
        self.assert_the_hook_tells()
        self.assertIn("Nothing to change", self.memtail("install", "--yes"))

    def test_a_program_in_a_cache_is_not_set_up(self) -> None:
        self.env["PATH"] += ":/usr/bin:/bin"
        self.assertIn("in a cache", self.execute(UV, "tool", "run", "--from", WHEEL, "memtail", "install", status=1))

    def test_the_python_client_starts_the_program_that_came_with_it(self) -> None:
        self.execute(UV, "venv", ".venv")
        self.execute(UV, "pip", "install", "--python", ".venv", WHEEL)
        self.addCleanup(self.execute, ".venv/bin/memtail", "stop")
        script = "import memtail; m = memtail.MemoryClient(); m.remember('We use pnpm.'); print(m.load('pnpm?'))"
        self.assertIn("We use pnpm", self.execute(".venv/bin/python", "-c", script))


class Launchd(Home):
    def setUp(self) -> None:
        super().setUp()
        self.unpack()
        stand_in = shlex.join([sys.executable, str(Path(__file__).with_name("launchctl.py").resolve())])
        (self.programs / "launchctl").write_text(f'#!/bin/sh\nexec {stand_in} "$@"\n')
        (self.programs / "launchctl").chmod(0o755)
        self.agent = self.home / "Library/LaunchAgents/local.memtail.plist"
        self.domain = f"gui/{os.getuid()}"

    def assert_launchd_runs_it(self) -> None:
        [job] = json.loads((self.home / "launchd.json").read_text())[0].values()
        self.assertEqual(json.loads(self.memtail("status", "--json"))["pid"], job["pid"])

    def test_the_agent_runs_the_daemon_and_outlives_a_reboot(self) -> None:
        self.env["MEMTAIL_HOME"] = str(self.home / "<my> data")
        self.set_up_memtail()
        agent = plistlib.loads(self.agent.read_bytes())
        self.assertEqual(agent["ProgramArguments"], [str(self.programs / "memtail"), "run"])
        self.assertEqual(agent["EnvironmentVariables"]["MEMTAIL_HOME"], self.env["MEMTAIL_HOME"])
        self.assertEqual(self.agent.stat().st_mode & 0o777, 0o600)
        self.assert_launchd_runs_it()
        self.assert_the_hook_tells()

        socket = Path(json.loads(self.memtail("status", "--json"))["socket"])
        self.memtail("stop")
        self.assertIn("not active", self.memtail("selfcheck", status=1))
        # What launchd does at login.
        self.execute("launchctl", "bootstrap", self.domain, self.agent)
        deadline = time.monotonic() + 60
        while not socket.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        self.assert_launchd_runs_it()

    def test_the_agent_is_renewed_enabled_and_removed(self) -> None:
        self.set_up_memtail()
        self.env["NO_PROXY"] = "localhost"
        self.assertIn("restart it", self.memtail("install", "--yes"))
        self.assertIn("NO_PROXY", (self.home / "launchd.json").read_text())
        self.memtail("stop")
        self.memtail("start")
        self.assert_launchd_runs_it()

        self.execute("launchctl", "disable", f"{self.domain}/local.memtail")
        self.assertIn("doesn't start at login", self.memtail("selfcheck", status=1))
        self.memtail("install", "--yes")
        self.memtail("selfcheck")

        self.memtail("uninstall", "--yes")
        self.execute("launchctl", "print", f"{self.domain}/local.memtail", status=1)
        self.memtail("status", status=3)
        self.assertFalse((self.home / "Library/LaunchAgents").exists())
