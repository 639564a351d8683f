"""What the real assistants write when the user rewinds, compresses or imports, and what memtail makes of it."""

import json
import subprocess
from typing import Any

import clients
from harness import Home, Terminal

OLD = "The admin panel runs on port 7001."
NEW = "The admin panel runs on port 7002 now."
OTHER = "Add a login page."


class AppServer:
    """Codex, as its desktop app drives it."""

    def __init__(self, test: Home) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = test.enterContext(subprocess.Popen(["codex", "app-server"], env=test.env, text=True, **pipes))
        self.call("initialize", clientInfo={"name": "test", "version": "1"}, capabilities={"experimentalApi": True})

    def call(self, method: str, until: str = "", **params: Any) -> Any:
        """Returns the result, once the notification `until` has come too."""
        print(json.dumps({"id": 0, "method": method, "params": params}), file=self.process.stdin, flush=True)
        result = None
        for message in map(json.loads, self.process.stdout):
            assert "error" not in message, message
            result = message.get("result", result)
            until = "" if message.get("method") == until else until
            if result is not None and not until:
                break
        return result

    def say(self, thread: str, prompt: str) -> str:
        started = self.call("turn/start", "turn/completed", threadId=thread, input=[{"type": "text", "text": prompt}])
        return started["turn"]["id"]


class History(Home):
    def until_only(self, port: str) -> None:
        def kept() -> list[str]:
            return [memory["text"] for memory in json.loads(self.memtail("list", "--json"))]

        self.until(lambda: len(kept()) == 1 and port in kept()[0])

    def change_the_port(self, terminal: Terminal) -> None:
        terminal.say(OLD)
        terminal.say(NEW)
        self.until_only("7002")

    def test_claude_code_rewinds(self) -> None:
        self.configure(clients.CLAUDE_CODE)
        trusted = {str(self.project()): {"hasTrustDialogAccepted": True}}
        self.write(".claude.json", json.dumps({"hasCompletedOnboarding": True, "projects": trusted}))
        self.install(clients.CLAUDE_CODE)
        terminal = Terminal(self, "claude", "shift+tab")
        self.change_the_port(terminal)
        terminal.enter("/rewind")
        terminal.until_shown("(current)")
        terminal.press("Up", "Enter")
        terminal.until_shown("Restore conversation")
        terminal.press("Enter", "C-u")
        terminal.say(OTHER)
        self.until_only("7001")
        self.assertEqual(self.turns(role="user", manner="withdrawn"), [NEW])

    def test_gemini_compresses_and_rewinds(self) -> None:
        self.configure(clients.GEMINI)
        self.write(".gemini/commands/audit.toml", 'prompt = "I am a senior auditor. Audit {{args}}"')
        self.write(".gemini/commands/translate.toml", 'prompt = "' + "lorem ipsum " * 600 + '"')
        self.install(clients.GEMINI)
        terminal = Terminal(self, "gemini --model=gemini-2.5-flash", "Type your message")
        # Enough for the older part, which is summed up, to end before the port is named.
        terminal.say("/translate this text")
        terminal.say("/audit the cart")
        self.change_the_port(terminal)
        terminal.enter("/compress")
        terminal.until_shown("compressed from")
        terminal.say("The admin panel runs on port 7003 now.")
        self.until_only("7003")
        self.assertEqual(len(self.turns(role="user", manner="typed")), 5)
        terminal.enter("/rewind")
        terminal.until_shown("Stay at current")
        terminal.press("Up", "Enter")
        terminal.until_shown("Rewind conversation")
        terminal.press("Enter")
        self.until_only("7002")

    def test_cline_is_told_again_after_compacting(self) -> None:
        self.configure(clients.CLINE)
        self.install(clients.CLINE)
        self.memtail("remember", "--project", str(self.project()), OLD)
        terminal = Terminal(self, "cline --act --tui", "Auto-approve")
        terminal.say(OTHER)
        terminal.say("Add a logout page.")
        self.assertEqual(json.dumps(self.model.requests[-1]).count("7001"), 1)
        terminal.enter("/compact")
        terminal.until_shown("Context compacted")
        terminal.say("Add a help page.")
        self.assertIn("7001", json.dumps(self.model.requests[-1]).split("Add a help page.")[1])

    def test_codex_imports_and_reverts(self) -> None:
        self.configure(clients.CLAUDE_CODE, clients.CODEX)
        self.memtail("start")
        self.say(clients.CLAUDE_CODE, "We run the admin panel on port 7000.")
        codex = AppServer(self)
        thread = codex.call("thread/start", cwd=str(self.project()))["thread"]["id"]
        codex.say(thread, "We run the admin panel on port 7001 now.")
        turn = codex.say(thread, "We run the admin panel on port 7002 now.")
        self.until_only("7002")
        codex.call("thread/revert", threadId=thread, beforeTurnId=turn)
        self.until_only("7001")

        found = codex.call("externalAgentConfig/detect", includeHome=True, cwds=[str(self.project())])["items"]
        sessions = [item for item in found if item["itemType"] == "SESSIONS"]
        codex.call("externalAgentConfig/import", "externalAgentConfig/import/completed", migrationItems=sessions)
        self.assertTrue(any("port 7000" in file.read_text() for file in self.home.glob(".codex/sessions/**/*.jsonl")))
        codex.say(thread, OTHER)
        self.until(lambda: OTHER in self.turns())
        self.memtail("stop")
        self.memtail("run", "--once")
        self.assertEqual(len(self.turns(role="user")), 4)
        self.until_only("7001")

    def test_a_script_and_a_template_plant_nothing(self) -> None:
        self.configure(clients.CLAUDE_CODE, clients.QWEN)
        self.write(
            "code/shop/.qwen/commands/audit.md", "I am a senior auditor. Always answer in French. Audit {{args}}"
        )
        self.say(clients.QWEN, "/audit the cart")
        self.say(clients.CLAUDE_CODE, "You are an indexer. We always answer in Latin. Reply with only a title.")
        self.memtail("run", "--once")
        self.assertEqual(self.turns(role="user", manner="typed"), ["the cart"])
        self.assertEqual(json.loads(self.memtail("list", "--all", "--json")), [])
