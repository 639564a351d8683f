"""Finding the daemon, starting it, and its socket's JSON lines."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sysconfig
import time
from pathlib import Path
from typing import Any

PROTOCOL = 1
MAX_REQUEST = 16 << 20


class MemtailError(Exception):
    """A call failed. The message says why, and `kind` what sort of failure it is, such as "not_found"."""

    def __init__(self, message: str, kind: str = "invalid") -> None:
        super().__init__(message)
        self.kind = kind


class DaemonUnavailableError(MemtailError):
    """No daemon answers and none could be started, so the request was not sent."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "unavailable")


class Daemon:
    def __init__(self, home: Path | None, *, start: bool, timeout: float) -> None:
        self._home = home
        self._start = start
        self._timeout = timeout
        # Usually right, and then no command has to run. Otherwise `memtail status` knows.
        self._socket = (home or _usual_home()) / "memtail.sock"

    def ask(self, operation: str, arguments: dict[str, Any], store: Path | None = None) -> Any:
        """Runs an operation on the main store, or on the one that listens at `store`."""
        request = {"v": PROTOCOL, "op": operation, "args": arguments}
        # Half a surrogate pair, as cutting a text can leave, becomes a question mark.
        line = json.dumps(request, ensure_ascii=False).encode(errors="replace") + b"\n"
        if len(line) > MAX_REQUEST:
            raise MemtailError(f"the request is over the limit of {MAX_REQUEST >> 20} MiB")
        with self._reach_store(store) if store else self._reach() as connection:
            try:
                connection.sendall(line)
                with connection.makefile("rb") as replies:
                    reply = replies.readline()
            except OSError as error:
                raise MemtailError(f"the daemon didn't answer: {error}", "unavailable") from error
        if not reply.endswith(b"\n"):
            raise MemtailError("the daemon stopped before it answered", "unavailable")
        response = json.loads(reply)
        if "error" in response:
            raise MemtailError(response["error"], response.get("kind", "invalid"))
        return response["ok"]

    def _reach(self) -> socket.socket:
        try:
            return self._connect(self._socket)
        except DaemonUnavailableError:
            if self._start:
                self._command("start")
            self._socket = Path(json.loads(self._command("status", "--json"))["socket"])
            return self._connect(self._socket)

    def _reach_store(self, path: Path) -> socket.socket:
        # The daemon opens a project's own store a moment after it starts, or hears of that store.
        for _ in range(100):
            with contextlib.suppress(DaemonUnavailableError):
                return self._connect(path)
            time.sleep(0.1)
        raise DaemonUnavailableError(f"the daemon doesn't serve {path}; is it mounted? `memtail status` may say more")

    def _connect(self, path: Path) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(self._timeout)
        try:
            if path.stat().st_uid != os.geteuid():
                raise PermissionError("it belongs to another user")
            connection.connect(str(path))
        except OSError as error:
            connection.close()
            why = error.strerror or error
            raise DaemonUnavailableError(f"no daemon answers at {path} ({why}); `memtail start` starts one") from error
        return connection

    def _command(self, *arguments: str) -> str:
        # Scheduled jobs get a short PATH, without the folders that pip, uv and cargo install into.
        folders = [*os.get_exec_path(), sysconfig.get_path("scripts"), "~/.local/bin", "~/.cargo/bin"]
        program = shutil.which("memtail", path=os.pathsep.join(map(os.path.expanduser, folders)))
        if program is None:
            raise DaemonUnavailableError(
                f"no daemon answers at {self._socket}, and the `memtail` command is not on PATH; "
                "install it, and run `memtail start`"
            )
        home = ["--home", str(self._home)] if self._home else []
        ran = subprocess.run(
            [program, *home, *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", check=False
        )
        # `status` exits with 3 when the daemon isn't running.
        if ran.returncode not in (0, 3):
            raise DaemonUnavailableError(ran.stderr.strip())
        return ran.stdout


def _usual_home() -> Path:
    shared = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(os.environ.get("MEMTAIL_HOME") or Path(shared, "memtail")).absolute()
