"""The Claude Code plugin, from a copy outside the checkout, in the real Claude Code. `run` starts this."""

import json
import shutil
from pathlib import Path

from clients import CLAUDE_CODE
from harness import MEMTAIL, Home
from mock_model import ToolCall
from test_reflect import NOTE, NOTES, SAID

CHECKOUT = Path(__file__).parents[2]


class Plugin(Home):
    def setUp(self) -> None:
        super().setUp()
        self.configure(CLAUDE_CODE)
        self.marketplace = self.home / "my downloads"
        for folder in (".claude-plugin", "plugin"):
            shutil.copytree(CHECKOUT / folder, self.marketplace / folder)
        # Not on the PATH.
        self.program = self.home / ".local/bin/memtail"
        self.program.parent.mkdir(parents=True)
        self.program.symlink_to(MEMTAIL)

    def plugin(self, *arguments: str) -> str:
        return self.execute(["claude", "plugin", *arguments], self.home)

    def add_plugin(self) -> None:
        self.plugin("marketplace", "add", str(self.marketplace))
        self.plugin("install", "memtail@memtail")

    def last_request(self, prompt: str) -> str:
        self.say(CLAUDE_CODE, prompt)
        return json.dumps(self.model.requests[-1])

    def test_it_works_alone(self) -> None:
        for folder in (self.marketplace, self.marketplace / "plugin"):
            self.assertIn("Validation passed", self.plugin("validate", "--strict", str(folder)))
        self.add_plugin()
        self.say(CLAUDE_CODE, SAID)
        self.until(lambda: SAID in self.turns())
        received = self.say(CLAUDE_CODE, "/memtail:remember the staging database is on port 6543")
        self.assertIn("carries this command out by itself", received)
        self.assertIn("memtail keeps this", received)
        self.until_remembered("6543")
        self.assertIn("port 6543 [id", self.say(CLAUDE_CODE, "/memtail:recall staging database"))
        self.assertIn("has memtail's plugin", self.memtail("selfcheck"))

        self.model.next_call = ToolCall("reflect", {}, then=ToolCall("save_reflection", {"reply": NOTES}))
        self.assertIn("Notes added: 1", self.say(CLAUDE_CODE, "/memtail:reflect"))
        self.assertIn(NOTE, self.say(CLAUDE_CODE, "Fix the footer."))

    def test_nothing_is_told_twice_beside_what_install_added(self) -> None:
        self.install(CLAUDE_CODE)
        self.memtail("remember", "--project", str(self.project()), "The staging database is on port 6543")
        self.add_plugin()
        # A command is answered each time that the hook runs.
        self.assertEqual(self.last_request("/recall staging database").count("port 6543 [id"), 1)

        self.assertIn("plugin brings", self.memtail("install", "--yes", "--only", "claude-code"))
        self.assertNotIn("hooks", json.loads((self.home / ".claude/settings.json").read_text()))
        request = self.last_request("/memtail:recall staging database")
        self.assertEqual(request.count("port 6543 [id"), 1)
        self.assertIn("mcp__plugin_memtail_memtail__recall", request)
        self.assertNotIn("mcp__memtail__recall", request)

        self.plugin("uninstall", "memtail")
        self.install(CLAUDE_CODE)
        self.assertEqual(self.last_request("/recall staging database").count("port 6543 [id"), 1)

    def test_without_the_program_it_says_so_and_blocks_nothing(self) -> None:
        self.program.unlink()
        self.add_plugin()
        self.say(CLAUDE_CODE, "Hello.")
        [transcript] = self.home.glob(".claude/projects/*/*.jsonl")
        self.assertIn("needs the memtail program", transcript.read_text())
