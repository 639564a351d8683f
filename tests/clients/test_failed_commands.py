"""A command that fails as one did before brings its fix to each real assistant's model. `run` starts this."""

from unittest.mock import patch

import clients
from clients import Client
from harness import Home
from mock_model import Json, ToolCall, tool_names


class FailedCommands(Home):
    def test_claude_code(self) -> None:
        self.fail_twice(clients.CLAUDE_CODE, "Bash", "command", "--allowedTools=Bash")

    def test_codex(self) -> None:
        self.fail_twice(clients.CODEX, "exec_command", "cmd", "--sandbox=danger-full-access")

    def test_gemini(self) -> None:
        self.fail_twice(clients.GEMINI, "run_shell_command", "command", "--approval-mode=yolo")

    def test_qwen(self) -> None:
        self.fail_twice(clients.QWEN, "run_shell_command", "command", "--approval-mode=yolo")

    def fail_twice(self, client: Client, tool: str, argument: str, permission: str) -> None:
        client = client.allowing(permission)
        self.configure(client)
        self.install(client)
        # Qwen Code can lose the output of a command that ends at once.
        fails = 'echo "error: the fixture table is empty"; sleep 1; exit 3'
        self.write("code/shop/check.sh", f"test -f seeded || {{ {fails}; }}\n")
        self.write("code/shop/seed.sh", "touch seeded\n")
        commands: list[str] = []

        def next_command(request: Json) -> ToolCall | None:
            is_offered = tool in tool_names(request.get("tools", []))
            return ToolCall(tool, {argument: commands.pop(0)}) if commands and is_offered else None

        def recorded() -> str:
            return self.memtail("search", "--all-projects", "--all", "--speaker=tool", "check")

        self.enterContext(patch.object(self.model, "take_call", next_command))
        commands += ["sh check.sh", "sh seed.sh", "sh check.sh"]
        self.say(client, "hmm, do my checks pass?")
        self.until(lambda: "ran: sh check.sh" in recorded(), recorded)
        (self.project() / "seeded").unlink()
        for command in ["sh check.sh", "sh check.sh | tail -3"]:
            commands.append(command)
            self.assertTrue("Then ran: `sh seed.sh`" in self.say(client, "ok and do they now?"), recorded())
