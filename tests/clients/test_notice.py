"""The line that the real assistants show the user."""

import json

import clients
from clients import Client
from harness import Home, Terminal

FACT = "I am allergic to peanuts."
LINE = "memtail: now holds in every project"


class Notice(Home):
    def check(self, client: Client, command: str, ready: str) -> None:
        self.install(client)
        terminal = Terminal(self, command, ready)
        terminal.say(FACT)
        self.assertNotIn("memtail:", terminal.screen())
        self.until_remembered("peanuts")
        terminal.say("Add a login page.")
        terminal.until_shown(f"{LINE}: “{FACT.rstrip('.')}”")
        terminal.say("Add a logout page.")
        self.assertEqual(terminal.screen().count("memtail:"), 1, terminal.screen())

        self.assertNotIn(LINE, json.dumps(self.model.requests))
        self.until(lambda: len(self.turns(role="user")) >= 3)
        self.assertEqual([turn for turn in self.turns() if "memtail" in turn], [])

    def test_claude_code(self) -> None:
        self.configure(clients.CLAUDE_CODE)
        trusted = {str(self.project()): {"hasTrustDialogAccepted": True}}
        self.write(".claude.json", json.dumps({"hasCompletedOnboarding": True, "projects": trusted}))
        self.check(clients.CLAUDE_CODE, "claude", "shift+tab")

    def test_codex(self) -> None:
        self.configure(clients.CODEX)
        settings = self.home / ".codex/config.toml"
        settings.write_text(f'{settings.read_text()}\n[projects."{self.project()}"]\ntrust_level = "trusted"\n')
        self.check(clients.CODEX, "codex --dangerously-bypass-hook-trust", "mock")

    def test_gemini(self) -> None:
        self.configure(clients.GEMINI)
        self.check(clients.GEMINI, "gemini --model=gemini-2.5-flash", "Type your message")

    def test_codebuddy(self) -> None:
        self.configure(clients.CODEBUDDY)
        self.write(".codebuddy/settings.json", json.dumps({"trustedDirectories": [str(self.project())]}))
        self.check(clients.CODEBUDDY, "codebuddy --model mock", "shortcuts")

    def test_a_script_does_not_use_it_up(self) -> None:
        self.configure(clients.CLAUDE_CODE)
        self.install(clients.CLAUDE_CODE)
        self.say(clients.CLAUDE_CODE, FACT)
        self.until_remembered("peanuts")
        self.say(clients.CLAUDE_CODE, "Add a login page.")
        self.assertFalse(any(LINE in file.read_text() for file in self.home.glob(".claude/projects/*/*.jsonl")))
