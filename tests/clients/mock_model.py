"""A model on loopback that speaks the clients' APIs, and records what it is sent."""

import json
import re
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

REPLY = "Understood."


@dataclass
class ToolCall:
    """One of memtail's tools, by the name that the MCP server gives it."""

    name: str
    arguments: Json
    # The call to make after this one.
    then: "ToolCall | None" = None


class MockModel(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Json] = []
        self.reply = REPLY
        # Made once, in answer to the next request that offers the tool.
        self.next_call: ToolCall | None = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def take_call(self, request: Json) -> ToolCall | None:
        """The planned call, under the name that this client gave the tool."""
        call = self.next_call
        if call is None:
            return None
        offered = list(tool_names(request.get("tools", [])))
        made = next(
            (ToolCall(it, call.arguments) for it in offered if "memtail" in it and it.endswith(call.name)), None
        )
        # Claude Code and Qwen Code only name a server's tools in the prompt, and Qwen has a tool that calls them.
        if not made and (named := re.search(rf"mcp__\w*memtail__{call.name}\b", json.dumps(request))):
            deferred = named[0]
            made = ToolCall(deferred, call.arguments)
            if "tool_call" in offered:
                made = ToolCall("tool_call", {"name": deferred, "arguments": call.arguments})
        self.next_call = call.then if made else call
        return made


class Handler(BaseHTTPRequestHandler):
    server: MockModel

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.split("?")[0]
        if path.endswith(("count_tokens", "countTokens")):
            return self.send("application/json", json.dumps({"input_tokens": 1, "totalTokens": 1}))
        self.server.requests.append(request)
        stream = next(stream for ending, stream in APIS.items() if path.endswith(ending))
        events = list(stream(self.server.take_call(request), self.server.reply))
        if request.get("stream") or path.endswith("streamGenerateContent"):
            for choice in events[0].get("choices", []):
                choice["delta"] = choice.pop("message")
            return self.send("text/event-stream", "".join(map(server_sent, events)))
        return self.send("application/json", json.dumps(events[0]))

    def send(self, kind: str, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def tool_names(tools: list[Json]) -> Iterator[str]:
    """Codex puts a server's tools in a namespace, which is written here as `namespace.tool`."""
    for tool in tools:
        yield from tool_names(tool.get("functionDeclarations", []))
        yield from (f"{tool['name']}.{name}" for name in tool_names(tool.get("tools", [])))
        yield tool.get("function", tool).get("name", "")


def server_sent(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def fresh_id() -> str:
    return uuid.uuid4().hex


def anthropic(call: ToolCall | None, reply: str) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": fresh_id(), "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": reply}
    if call:
        block = {"type": "tool_use", "id": fresh_id(), "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def responses(call: ToolCall | None, reply: str) -> Iterator[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    if call:
        namespace, _, name = call.name.rpartition(".")
        item = {"type": "function_call", "call_id": fresh_id(), "namespace": namespace, "name": name}
        item["arguments"] = json.dumps(call.arguments)
    response = {"id": fresh_id()}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item | {"id": fresh_id()}}
    yield {"type": "response.completed", "response": response}


def chat_completions(call: ToolCall | None, reply: str) -> Iterator[Json]:
    message: Json = {"role": "assistant", "content": reply}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        message = {"tool_calls": [{"index": 0, "id": fresh_id(), "type": "function", "function": function}]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    yield {"id": fresh_id(), "model": "mock", "choices": [choice]}


def gemini(call: ToolCall | None, reply: str) -> Iterator[Json]:
    part = {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": reply}
    # Gemini CLI compresses a conversation only if that makes it smaller than this.
    usage = {"promptTokenCount": 50_000}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


APIS = {"/messages": anthropic, "/responses": responses, "/chat/completions": chat_completions, "Content": gemini}
