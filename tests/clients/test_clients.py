"""What each real assistant sends its model once memtail is installed. `run` starts this."""

import json
from pathlib import Path

import clients
from clients import Client
from harness import Home
from mock_model import ToolCall


class Scenarios:
    """For a subclass of `Home` that names its client."""

    client: Client

    def setUp(self) -> None:
        super().setUp()
        self.configure(self.client)

    def test_a_preference_reaches_later_conversations_until_it_changes(self) -> None:
        self.install(self.client)
        question = "Which package manager should I add the date library with?"
        self.say(self.client, "In this project we always use pnpm as the package manager.")
        self.until_remembered("pnpm")
        self.assertIn("always use pnpm", self.say(self.client, question))

        self.say(self.client, "We switched the package manager from pnpm to Bun, so always use Bun from now on.")
        self.until(lambda: "always use pnpm" not in self.memtail("list"))
        received = self.say(self.client, question)
        self.assertIn("to Bun", received)
        self.assertNotIn("always use pnpm", received)
        self.assertNotIn("[/memtail]", self.say(self.client, question, project="blog"))
        self.assert_only_prompts_came_back()

        self.memtail("stop")
        self.assertIn(question, self.say(self.client, question))

    def test_chat_commands_and_tools(self) -> None:
        self.install(self.client)
        received = self.say(self.client, f"{self.client.sigil}remember the staging database is on port 6543")
        self.assertIn("carries this command out by itself", received)
        self.assertIn("memtail keeps this", received)
        self.until_remembered("6543")
        self.assertIn("port 6543 [id", self.say(self.client, f"{self.client.sigil}recall staging database"))

        self.model.next_call = ToolCall("recall", {"query": "staging database"})
        self.assertIn("port 6543 [id", self.say(self.client, "Look it up."))
        [memory] = json.loads(self.memtail("list", "--all", "--json"))
        self.assertEqual((memory["author"], len(memory["sources"])), ("user", 1))

        received = self.say(self.client, f"{self.client.sigil}forget all about the staging database")
        self.assertIn("port 6543 [id", received)
        self.assertIn("memtail forget --all-about", received)
        self.until(lambda: "6543" not in self.memtail("list"))
        self.assertIn("6543", self.memtail("list", "--all"))
        self.assert_only_prompts_came_back()

    def test_uninstalling_leaves_the_settings_as_the_client_wrote_them(self) -> None:
        self.say(self.client, "Hello.")
        before = self.files()
        self.install(self.client)
        self.assertNotEqual(self.files(), before)
        self.memtail("uninstall", "--yes")
        self.assertEqual(self.files(), before)

    def files(self) -> dict[Path, bytes]:
        [settings] = self.client.files("")
        folder = (self.home / settings).parent
        found = [*self.home.glob(".*.json"), *folder.glob("*.json"), *folder.glob("*.toml")]
        return {path: path.read_bytes() for path in [*found, *folder.glob("commands/*"), *folder.glob("skills/*/*.md")]}


class ClaudeCode(Scenarios, Home):
    client = clients.CLAUDE_CODE


class Codex(Scenarios, Home):
    client = clients.CODEX


class GeminiCli(Scenarios, Home):
    client = clients.GEMINI


class QwenCode(Scenarios, Home):
    client = clients.QWEN


class Relay(Home):
    def test_each_client_hears_what_was_said_in_the_one_before(self) -> None:
        rules = {
            clients.COPILOT: "In this project we always use pnpm as the package manager.",
            clients.OPENCODE: "We always write the commit messages of this project in Dutch.",
            clients.PI: "/remember we never deploy on Fridays",
            clients.KIMI: "We always indent the Makefiles of this project with tabs.",
            clients.KILO: "We always keep the icons of this project as SVG.",
            clients.CODEBUDDY: "/remember we always log errors with slog",
            clients.CLINE: "We always run the tests of this project with Vitest.",
        }
        self.configure(*rules)
        self.install(*rules)
        last = ""
        for client, rule in rules.items():
            with self.subTest(client.name):
                received = self.say(client, rule)
                self.assertIn("memtail keeps this" if rule.startswith("/") else last, received)
                if rule.startswith("/"):
                    self.assertIn(last, self.say(client, "What should I keep in mind here?"))
                # It has started the MCP server, too.
                self.assertIn("read_around", received)
                last = " ".join(rule.rstrip(".").split()[-3:])
                self.until_remembered(last)
        self.assertIn(last, self.say(clients.COPILOT, "What should I keep in mind here?"))
        self.assert_only_prompts_came_back()
