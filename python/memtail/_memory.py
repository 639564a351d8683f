"""A memory, as the daemon describes it."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal

Kind = Literal["fact", "preference", "rule", "decision", "progress", "todo"]
State = Literal["active", "candidate", "superseded", "done", "archived", "dropped"]


@dataclass(frozen=True)
class Memory:
    """One self-contained sentence. `project` is None for what is true of the person everywhere."""

    id: str
    text: str
    kind: Kind
    state: State
    project: str | None
    role: str | None
    tags: tuple[str, ...]
    first_seen: datetime
    last_seen: datetime
    due: date | None = None


def memory_of(fields: dict[str, Any]) -> Memory:
    return Memory(
        id=fields["id"],
        text=fields["text"],
        kind=fields["kind"],
        state=fields["state"],
        project=fields["project"],
        role=fields["role"],
        tags=tuple(fields["tags"]),
        first_seen=_time(fields["first_seen"]),
        last_seen=_time(fields["last_seen"]),
        due=date.fromisoformat(fields["due"]) if fields.get("due") else None,
    )


def _time(text: str) -> datetime:
    # Python 3.10 reads neither `Z` nor nanoseconds.
    return datetime.fromisoformat(re.sub(r"(\.\d+)?Z$", "+00:00", text))
