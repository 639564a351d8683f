"""The operations that a program needs."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memtail._daemon import Daemon
from memtail._memory import Kind, Memory, memory_of


class MemoryClient:
    """One conversation's way into the user's memory, in one project and role. Threads can share it.

    Args:
        project: A folder, or `chat:NAME` for work that has none. The default is the current folder.
        role: What it stores belongs to this role, and it sees no other role's memories.
            The default is `$MEMTAIL_ROLE`, or else the project's role in the settings.
        session: The conversation to continue. The default is a new one.
        home: The data folder, as with `memtail --home`.
        start: Whether to start the daemon when none runs.
        timeout: The seconds to wait for each answer.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] = ".",
        *,
        role: str | None = None,
        session: str | None = None,
        home: str | os.PathLike[str] | None = None,
        start: bool = True,
        timeout: float = 60.0,
    ) -> None:
        name = os.fspath(project)
        self.project = name if name.startswith("chat:") else str(_absolute(name))
        self.role = role or os.environ.get("MEMTAIL_ROLE") or None
        self.session = session or f"python-{uuid.uuid4()}"
        self._daemon = Daemon(_absolute(home) if home else None, start=start, timeout=timeout)

    def load(self, question: str = "") -> str:
        """What a model should know before it answers this question, as Markdown. Empty if there is nothing."""
        notes: str = self._ask("brief", session=self.session, prompt=question, afresh=True)
        return notes

    def record(self, question: str, answer: str, *, id: str | None = None, scripted: bool = False) -> bool:
        """Stores an exchange. It is on the disk when this returns, and memories are distilled from it afterwards.

        The same exchange under the same `id` is stored once. `scripted` says that the question is a program's
        words, not a person's. Returns False if nothing was stored: it was a repeat, private, paused or excluded.
        """
        recorded = self._ask("record", question=question, answer=answer, session=self.session, id=id, scripted=scripted)
        return bool(recorded["turns"])

    def remember(
        self, text: str, *, kind: Kind | None = None, tags: Sequence[str] | None = None, everywhere: bool | None = None
    ) -> Memory:
        """Adds a memory. Its kind, its tags and whether it holds beyond this project are judged, unless given."""
        reach = {None: None, True: "everywhere", False: {"project": self._locate()["project"]}}[everywhere]
        tags = [tags] if isinstance(tags, str) else tags
        return memory_of(self._ask("remember", text=text, kind=kind, tags=tags, reach=reach)["memory"])

    def recall(
        self, query: str = "", *, kind: Kind | None = None, tag: str | None = None, limit: int = 10
    ) -> list[Memory]:
        """Active memories, the most relevant first. With no query, the newest first."""
        return [memory_of(found) for found in self._ask("recall", query=query, kind=kind, tag=tag, limit=limit)]

    def todos(self) -> list[Memory]:
        """The open todos, newest first."""
        return [memory_of(todo) for todo in self._ask("todos")]

    def done(self, todo: Memory | str) -> Memory:
        """Closes a todo, given it or its id."""
        return memory_of(self._ask("done", id=todo.id if isinstance(todo, Memory) else todo))

    def _ask(self, operation: str, **arguments: Any) -> Any:
        place = self._locate()
        arguments |= {"project": place["project"], "role": self.role}
        return self._daemon.ask(operation, arguments, Path(place["socket"]))

    def _locate(self) -> Any:
        # Asked each time, since the project can be given a store of its own while this client lives.
        return self._daemon.ask("locate", {"folder": self.project})


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser().absolute()
