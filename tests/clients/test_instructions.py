"""A memory reaches the model once, whether from memtail or from a file that the assistant loads by itself."""

import re

import clients
from clients import Client
from harness import Home

IN_THE_PROJECT = [
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    "QWEN.md",
    "CODEBUDDY.md",
    "CLAUDE.local.md",
    ".claude/CLAUDE.md",
    ".claude/rules/js/tools.md",
    ".codebuddy/CODEBUDDY.md",
    ".github/copilot-instructions.md",
]
IN_THE_HOME = [
    ".claude/CLAUDE.md",
    ".claude/rules/tools.md",
    ".codex/AGENTS.md",
    ".gemini/GEMINI.md",
    ".qwen/QWEN.md",
    ".qwen/AGENTS.md",
    ".copilot/copilot-instructions.md",
    ".config/opencode/AGENTS.md",
    ".config/kilo/AGENTS.md",
    ".pi/agent/AGENTS.md",
    ".kimi-code/AGENTS.md",
    ".codebuddy/CODEBUDDY.md",
]
LOADING = [
    clients.CLAUDE_CODE,
    clients.CODEX,
    clients.GEMINI,
    clients.QWEN,
    clients.COPILOT,
    clients.OPENCODE,
    clients.KILO,
    clients.PI,
    clients.KIMI,
    clients.CODEBUDDY,
]


class Instructions(Home):
    def test_nothing_is_left_out_that_the_assistant_does_not_load(self) -> None:
        self.write(".config/memtail/config.toml", "[retrieval]\ntoken_budget = 5000")
        self.execute(["git", "init", "--quiet"], self.project())
        memory = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(self.project()))}/memory/MEMORY.md"
        files = [f"{folder}/{name}" for folder in ["code", "code/shop", "code/shop/web"] for name in IN_THE_PROJECT]
        files += [*IN_THE_HOME, memory, "code/shop/docs/more.md", "code/shop/web/docs/more.md"]
        rules = {file: f"Never touch the module m{number}x" for number, file in enumerate(files)}
        for file, rule in rules.items():
            self.write(file, f"- {rule}\n\nSee @docs/more.md\n")
        self.write("code/shop/rules.md", "".join(f"- {rule}\n" for rule in rules.values()))
        self.memtail("import", "code/shop/rules.md")
        self.configure(*LOADING)
        self.install(*LOADING)
        for client in LOADING:
            with self.subTest(client.name):
                self.check(client, rules)

    def check(self, client: Client, rules: dict[str, str]) -> None:
        received = self.say(client, "Add a page.", project="shop/web")
        self.assertEqual([file for file, rule in rules.items() if rule not in received], [])
        # A note ends with its date.
        told = [file for file, rule in rules.items() if f"{rule} (2" in received]
        self.assertLessEqual(len(told), len(rules) - 3)
