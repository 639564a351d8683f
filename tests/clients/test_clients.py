"""What each real assistant sends its model once memtail is installed. `run` starts this."""

import json
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from mock_model import REPLY, MockModel, ToolCall

MEMTAIL = os.environ["MEMTAIL_BIN"]

# Only there to end a test that has failed.
PATIENCE = 120


class Scenarios:
    """Each assistant's class says how to configure and prompt it."""

    name = ""
    settings = ""
    sigil = "/"

    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))).resolve()
        self.model = self.enterContext(MockModel())
        self.addCleanup(self.model.shutdown)
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HF_HUB_OFFLINE": "1"}
        self.prompts = []
        self.configure()
        self.addCleanup(self.memtail, "stop")

    def test_a_preference_reaches_later_conversations_until_it_changes(self):
        self.memtail("install", "--yes", "--only", self.name)
        question = "Which package manager should I add the date library with?"
        self.say("In this project we always use pnpm as the package manager.")
        self.until_remembered("pnpm")
        self.assertIn("always use pnpm", self.say(question))

        self.say("We switched the package manager from pnpm to Bun, so always use Bun from now on.")
        self.until(lambda: "always use pnpm" not in self.memtail("list"))
        received = self.say(question)
        self.assertIn("to Bun", received)
        self.assertNotIn("always use pnpm", received)
        self.assertNotIn("[/memtail]", self.say(question, project="blog"))
        self.assert_only_prompts_came_back()

        self.memtail("stop")
        self.assertIn(question, self.say(question))

    def test_chat_commands_and_tools(self):
        self.memtail("install", "--yes", "--only", self.name)
        received = self.say(f"{self.sigil}remember the staging database is on port 6543")
        self.assertIn("carries this command out by itself", received)
        self.assertIn("memtail keeps this", received)
        self.until_remembered("6543")
        self.assertIn("port 6543 [id", self.say(f"{self.sigil}recall staging database"))

        self.model.next_call = ToolCall("recall", {"query": "staging database"})
        self.assertIn("port 6543 [id", self.say("Look it up."))
        [memory] = json.loads(self.memtail("list", "--all", "--json"))
        self.assertEqual((memory["author"], len(memory["sources"])), ("user", 1))

        received = self.say(f"{self.sigil}forget all about the staging database")
        self.assertIn("port 6543 [id", received)
        self.assertIn("memtail forget --all-about", received)
        self.until(lambda: "6543" not in self.memtail("list"))
        self.assertIn("6543", self.memtail("list", "--all"))
        self.assert_only_prompts_came_back()

    def test_uninstalling_leaves_the_settings_as_the_client_wrote_them(self):
        self.say("Hello.")
        before = self.files()
        self.memtail("install", "--yes", "--only", self.name)
        self.assertNotEqual(self.files(), before)
        self.memtail("uninstall", "--yes")
        self.assertEqual(self.files(), before)

    def assert_only_prompts_came_back(self):
        def turns(role):
            exported = map(json.loads, self.memtail("export", "--turns").splitlines())
            return [turn["text"] for turn in exported if turn["role"] == role]

        self.until(lambda: len(turns("assistant")) >= len(self.prompts))
        self.assertCountEqual(turns("user"), [prompt.replace("$", "/") for prompt in self.prompts])
        self.assertEqual(set(turns("assistant")), {REPLY})

    def say(self, prompt, project="shop"):
        """Holds a new conversation, and returns all that the model received in it."""
        folder = self.home / "code" / project
        folder.mkdir(parents=True, exist_ok=True)
        self.model.requests.clear()
        self.prompts.append(prompt)
        self.assertIn(REPLY, self.execute([*self.command, prompt], folder))
        return json.dumps(self.model.requests, ensure_ascii=False)

    def memtail(self, *arguments):
        return self.execute([MEMTAIL, *arguments], self.home)

    def execute(self, command, folder):
        done = subprocess.run(
            command,
            cwd=folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        self.assertEqual(done.returncode, 0, f"{command}: {done.stdout}{done.stderr}")
        return done.stdout

    def until_remembered(self, words):
        self.until(lambda: words in self.memtail("list"))

    def until(self, holds):
        deadline = time.monotonic() + PATIENCE
        while not holds():
            if time.monotonic() > deadline:
                self.fail(f"gave up waiting, with these memories:\n{self.memtail('list', '--all')}")
            time.sleep(0.05)

    def write_settings(self, text):
        (self.home / self.settings).parent.mkdir()
        (self.home / self.settings).write_text(text)

    def files(self):
        folder = (self.home / self.settings).parent
        found = [*self.home.glob(".*.json"), *folder.glob("*.json"), *folder.glob("*.toml")]
        return {path: path.read_bytes() for path in [*found, *folder.glob("commands/*"), *folder.glob("skills/*/*.md")]}


class ClaudeCode(Scenarios, unittest.TestCase):
    name, settings = "claude-code", ".claude/settings.json"
    command = ("claude", "--allowedTools=mcp__memtail__recall", "-p")

    def configure(self):
        self.write_settings('{\n  "includeCoAuthoredBy": false\n}\n')
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_AUTH_TOKEN": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }


class Codex(Scenarios, unittest.TestCase):
    name, settings, sigil = "codex", ".codex/config.toml", "$"
    # A person approves the hooks in the terminal UI. This flag is Codex's way for a script to do so.
    command = ("codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust")

    def configure(self):
        self.write_settings(
            'model = "mock"\nmodel_provider = "mock"\nanalytics.enabled = false\nfeatures.plugins = false\n\n'
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{self.model.url}/v1"\n'
        )


class GeminiCli(Scenarios, unittest.TestCase):
    name, settings = "gemini", ".gemini/settings.json"
    command = ("gemini", "--model=gemini-2.5-flash", "--allowed-tools=mcp_memtail_recall", "-p")

    def configure(self):
        self.write_settings(
            '{\n  // Mine.\n  "security": {"auth": {"selectedType": "gemini-api-key"}},\n'
            '  "privacy": {"usageStatisticsEnabled": false}\n}\n'
        )
        self.env |= {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "none",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }


class QwenCode(Scenarios, unittest.TestCase):
    name, settings = "qwen", ".qwen/settings.json"
    command = ("qwen", "--allowed-tools=mcp__memtail__recall", "-p")

    def configure(self):
        self.write_settings(
            '{\n  "security": {"auth": {"selectedType": "openai"}},\n'
            '  "privacy": {"usageStatisticsEnabled": false}\n}\n'
        )
        self.env |= {"OPENAI_BASE_URL": f"{self.model.url}/v1", "OPENAI_API_KEY": "none", "OPENAI_MODEL": "mock"}


if __name__ == "__main__":
    unittest.main()
