"""How each real assistant is pointed at the mock model, and prompted from a script."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Client:
    # As `memtail install --only` takes it.
    name: str
    # The prompt follows.
    command: tuple[str, ...]
    # Given the model's address: its settings by their path below the home folder, and its variables.
    files: Callable[[str], dict[str, str]] = lambda url: {}
    variables: Callable[[str], dict[str, str]] = lambda url: {}
    # What a chat command starts with.
    sigil: str = "/"
    # Ends whatever it leaves running.
    stop: tuple[str, ...] = field(default=())

    def allowing(self, flag: str) -> "Client":
        """With a flag that lets it use tools unasked."""
        *program, last = self.command
        return replace(self, command=(*program, flag, last))


def opencode(name: str) -> Client:
    def files(url: str) -> dict[str, str]:
        options = {"baseURL": f"{url}/v1", "apiKey": "none"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}
        settings = {"model": "mock/mock", "small_model": "mock/mock", "provider": {"mock": provider}}
        return {f".config/{name}/{name}.json": json.dumps(settings)}

    offline = {f"{name.upper()}_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
    return Client(name, (name, "run"), files, lambda url: offline)


def cline_settings(url: str) -> dict[str, str]:
    settings = {"provider": "openai-compatible", "apiKey": "none", "model": "mock", "baseUrl": f"{url}/v1"}
    entry = {"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
    providers = {"version": 1, "lastUsedProvider": "openai-compatible", "providers": {"openai-compatible": entry}}
    return {".cline/data/settings/providers.json": json.dumps(providers)}


CLAUDE_CODE = Client(
    "claude-code",
    ("claude", "--allowedTools=mcp__memtail__recall", "-p"),
    lambda url: {".claude/settings.json": '{\n  "includeCoAuthoredBy": false\n}\n'},
    lambda url: {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_AUTH_TOKEN": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
)
CODEX = Client(
    "codex",
    # A person approves the hooks in the terminal UI. This flag is Codex's way for a script to do so.
    ("codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"),
    lambda url: {
        ".codex/config.toml": 'model = "mock"\nmodel_provider = "mock"\nanalytics.enabled = false\n'
        f'features.plugins = false\n\n[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\n'
    },
    sigil="$",
)
GEMINI = Client(
    "gemini",
    ("gemini", "--model=gemini-2.5-flash", "--allowed-tools=mcp_memtail_recall", "-p"),
    lambda url: {
        ".gemini/settings.json": '{\n  // Mine.\n  "security": {"auth": {"selectedType": "gemini-api-key"}},\n'
        '  "privacy": {"usageStatisticsEnabled": false}\n}\n'
    },
    lambda url: {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"},
)
QWEN = Client(
    "qwen",
    ("qwen", "--allowed-tools=mcp__memtail__recall", "-p"),
    lambda url: {
        ".qwen/settings.json": '{\n  "security": {"auth": {"selectedType": "openai"}},\n'
        '  "privacy": {"usageStatisticsEnabled": false}\n}\n'
    },
    lambda url: {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none", "OPENAI_MODEL": "mock"},
)
COPILOT = Client(
    "copilot",
    ("copilot", "--allow-tool=memtail", "-p"),
    variables=lambda url: {
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_MODEL": "mock",
        "COPILOT_OFFLINE": "true",
    },
)
OPENCODE = opencode("opencode")
KILO = opencode("kilo")
PI = Client(
    "pi",
    ("pi", "--offline", "--model", "mock/mock", "-p"),
    lambda url: {
        ".pi/agent/models.json": json.dumps(
            {
                "providers": {
                    "mock": {
                        "baseUrl": f"{url}/v1",
                        "api": "openai-completions",
                        "apiKey": "none",
                        "models": [{"id": "mock"}],
                    }
                }
            }
        )
    },
)
KIMI = Client(
    "kimi",
    ("kimi", "-p"),
    lambda url: {
        ".kimi-code/config.toml": 'default_model = "mock"\ntelemetry = false\n\n'
        f'[providers.mock]\ntype = "openai"\nbase_url = "{url}/v1"\napi_key = "none"\n\n'
        '[models.mock]\nprovider = "mock"\nmodel = "mock"\nmax_context_size = 100000\n'
    },
)
CODEBUDDY = Client(
    "codebuddy",
    ("codebuddy", "--allowedTools=mcp__memtail__recall", "--model", "mock", "-p"),
    lambda url: {
        ".codebuddy/models.json": json.dumps(
            {
                "models": [
                    {"id": "mock", "apiKey": "none", "url": f"{url}/v1/chat/completions", "supportsToolCall": True}
                ]
            }
        )
    },
    lambda url: {"CODEBUDDY_API_KEY": "none", "CODEBUDDY_BASE_URL": f"{url}/v1"},
)
CLINE = Client("cline", ("cline", "--act", "--auto-approve", "true"), cline_settings, stop=("cline", "hub", "stop"))
