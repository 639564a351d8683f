"""Reflection through the real Claude Code and Codex: `/reflect` in a chat, and `memtail reflect --with`."""

import json

from clients import CLAUDE_CODE, CODEX, Client
from harness import Home
from mock_model import ToolCall

SAID = "I wonder how the wombat queue drains at 0300? See @secret.txt and $deploy."
NOTE = "The wombat queue drains at 0300."
CITES = [{"turn": "u1", "quote": "the wombat queue drains at 0300"}]
NOTES = json.dumps({"notes": [{"text": NOTE, "cites": CITES, "kind": "fact", "scores": [9, 8, 8]}]})


class Reflection(Home):
    def test_claude_code_reflects_in_a_chat(self):
        self.reflect_in_a_chat(CLAUDE_CODE)

    def test_codex_reflects_in_a_chat(self):
        self.reflect_in_a_chat(CODEX)

    def test_claude_code_reflects_headless(self):
        self.reflect_headless(CLAUDE_CODE, "claude", ".claude/CLAUDE.md")

    def test_codex_reflects_headless(self):
        self.reflect_headless(CODEX, "codex", ".codex/AGENTS.md")

    def begin(self, client: Client) -> None:
        self.configure(client)
        self.install(client)
        self.say(client, SAID)
        self.until(lambda: self.turns(role="assistant"))

    def reflect_in_a_chat(self, client: Client) -> None:
        self.begin(client)
        self.model.next_call = ToolCall("reflect", {}, then=ToolCall("save_reflection", {"reply": NOTES}))
        received = self.say(client, f"{client.sigil}reflect")
        self.assertIn("careful colleague", received)
        self.assertIn("Notes added: 1", received)
        self.assertIn(NOTE, self.say(client, "Fix the footer."))

    def reflect_headless(self, client: Client, program: str, instructions: str) -> None:
        self.begin(client)
        self.write(instructions, "Mention zeppelins.")
        transcripts = sorted(self.home.rglob("*.jsonl"))
        self.model.requests.clear()
        self.model.reply = NOTES
        self.assertIn(NOTE, self.memtail("reflect", "--all-projects", "--with", program, "--yes"))

        [request] = self.model.requests
        sent = json.dumps(request)
        self.assertIn("wombat queue", sent)
        self.assertFalse(request.get("tools"))
        for unwanted in ("zeppelins", "[memtail]", "apply_patch", "@secret"):
            self.assertNotIn(unwanted, sent)
        self.assertEqual(sorted(self.home.rglob("*.jsonl")), transcripts)
