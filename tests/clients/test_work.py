"""What the real assistants' tool calls leave in the record of work. `run` starts this."""

import json
from unittest.mock import patch

import clients
from clients import Client
from harness import Home
from mock_model import Json, ToolCall, tool_names

COMMANDS = ["sh seed.sh", "sh check.sh"]
STEPS = ["ran: sh seed.sh", "failed: sh check.sh", "the fixture table is empty", "edited: tax.go"]


class Work(Home):
    def test_copilot(self) -> None:
        create = ToolCall("create", {"path": self.file(), "file_text": "package tax"})
        self.assert_recorded(clients.COPILOT.allowing("--allow-all-tools"), [*shell("bash"), create])

    def test_opencode(self) -> None:
        write = ToolCall("write", {"filePath": self.file(), "content": "package tax"})
        plan = ToolCall("todowrite", {"todos": [{"content": "Round once", "status": "completed", "priority": "high"}]})
        self.assert_recorded(clients.OPENCODE, [*shell("bash"), write, plan], "[x] Round once")

    def test_pi(self) -> None:
        write = ToolCall("write", {"path": self.file(), "content": "package tax"})
        self.assert_recorded(clients.PI, [*shell("bash"), write])

    def test_kimi(self) -> None:
        write = ToolCall("Write", {"path": self.file(), "content": "package tax"})
        plan = ToolCall("TodoList", {"todos": [{"title": "Round once", "status": "done"}]})
        self.assert_recorded(clients.KIMI, [*shell("Bash"), write, plan], "[x] Round once")

    def test_codebuddy(self) -> None:
        write = ToolCall("Write", {"file_path": self.file(), "content": "package tax"})
        self.assert_recorded(clients.CODEBUDDY.allowing("--permission-mode=bypassPermissions"), [*shell("Bash"), write])

    def test_a_command_that_codebuddy_refuses_has_not_failed(self) -> None:
        calls = shell("Bash")
        self.assertEqual((self.record(clients.CODEBUDDY, calls), calls), ("", []))

    def test_cline(self) -> None:
        write = ToolCall("editor", {"path": self.file(), "new_text": "package tax"})
        self.assert_recorded(clients.CLINE, [ToolCall("run_commands", {"commands": COMMANDS}), write])

    def file(self) -> str:
        return str(self.project() / "tax.go")

    def assert_recorded(self, client: Client, calls: list[ToolCall], *more_steps: str) -> None:
        recorded = self.record(client, calls)
        for step in (*STEPS, *more_steps):
            self.assertIn(step, recorded)
        self.assertNotIn("package tax", recorded)

    def record(self, client: Client, calls: list[ToolCall]) -> str:
        """The steps that are kept once the model has made these calls."""
        self.configure(client)
        self.write("code/shop/seed.sh", "touch seeded\n")
        self.write("code/shop/check.sh", 'echo "error: the fixture table is empty"; exit 3\n')

        def next_call(request: Json) -> ToolCall | None:
            return calls.pop(0) if calls and calls[0].name in tool_names(request.get("tools", [])) else None

        self.enterContext(patch.object(self.model, "take_call", next_call))
        self.say(client, "Let's round the tax per invoice.")
        self.memtail("run", "--once")
        search = ["search", "--all-projects", "--all", "--speaker=tool", "--json"]
        found = [hit for word in ("seed", "check", "tax", "once") for hit in json.loads(self.memtail(*search, word))]
        return "\n".join(hit["text"] for hit in found)


def shell(tool: str) -> list[ToolCall]:
    return [ToolCall(tool, {"command": command, "description": "A step"}) for command in COMMANDS]
