#!/usr/bin/env python3
"""A scheduled job that remembers: it measures a folder, and says what has changed since its last run.

    0 6 * * *  /path/to/scheduled_job.py ~/Downloads

Between runs anyone can leave it a todo, which it does once:

    memtail remember --project chat:disk-report --kind todo "Measure the subfolder videos"
"""

import re
import sys
from pathlib import Path

from memtail import MemoryClient

TAG = "last-measurement"


def main(folder: Path) -> None:
    memory = MemoryClient("chat:disk-report", role="operations")

    # 1. Load. A job that asks a model would put `memory.load(task)` in its prompt instead.
    last = memory.recall(tag=TAG, limit=1)
    todos = memory.todos()

    # 2. Work.
    conclusion = f"The folder {folder.name} now holds {size(folder)} bytes."
    report = [conclusion, *(f"Last time: {earlier.text}" for earlier in last)]
    finished = []
    for todo in todos:
        if asked := re.fullmatch(r"Measure the subfolder ([\w-]+)\.?", todo.text):
            report.append(f"The subfolder {asked[1]} holds {size(folder / asked[1])} bytes.")
            finished.append(todo)
    print(*report, sep="\n")

    # 3. Record, and only then close the todos, so that a run which dies halfway leaves them for the next.
    memory.record(f"Measure the folder {folder.name}.", "\n".join(report), scripted=True)
    memory.remember(conclusion, kind="progress", tags=[TAG], everywhere=False)
    for todo in finished:
        memory.done(todo)


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
