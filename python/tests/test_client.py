import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from memtail import DaemonUnavailableError, MemoryClient, MemtailError


def texts(memories):
    return [memory.text for memory in memories]


def test_what_is_recorded_reaches_a_later_conversation(command):
    first = MemoryClient("chat:shop")
    assert first.load("hello") == ""
    assert first.record("Please remember that I am allergic to peanuts.", "Noted.")
    assert first.record("请记住：我们的生产数据库是 PostgreSQL 16。", "好的。")
    command("run", "--once")

    assert "peanuts" in MemoryClient("chat:shop").load("Am I allergic to anything?")
    assert "PostgreSQL 16" in MemoryClient("chat:shop").load("生产数据库是什么？")


def test_an_exchange_with_an_id_is_stored_once_even_by_another_client(command):
    assert MemoryClient().record("ping", "pong", id="1")
    assert not MemoryClient().record("ping", "pong", id="1")
    assert MemoryClient().record("another question \ud83d", "pong", id="1")
    assert len(command("export", "--turns").splitlines()) == 4


def test_todos_close_and_stay_closed(command):
    memory = MemoryClient("chat:shop")
    todo = memory.remember("Renew the TLS certificate", kind="todo", tags="tls", everywhere=False)
    assert (todo.project, todo.tags) == ("chat:shop", ("tls",))
    assert abs(datetime.now(timezone.utc) - todo.last_seen) < timedelta(minutes=10)
    assert memory.todos() == memory.recall("certificate") == [todo]
    assert MemoryClient("chat:other").todos() == []

    assert memory.done(todo).state == "done"
    command("rebuild")
    assert memory.todos() == []


def test_a_subfolder_shares_its_repository_s_memories(home):
    (home / "shop/.git").mkdir(parents=True)
    (home / "shop/src").mkdir()
    kept = MemoryClient("shop/src").remember("Prices are stored in cents", everywhere=False)
    assert kept.project == str(home / "shop")
    assert MemoryClient(home / "shop").recall("prices") == [kept]


def test_a_role_sees_only_its_own_and_what_has_none(monkeypatch):
    MemoryClient(role="support").remember("Refunds need a ticket number")
    MemoryClient().remember("Refunds take five days")
    monkeypatch.setenv("MEMTAIL_ROLE", "developer")
    assert texts(MemoryClient().recall("refunds")) == ["Refunds take five days"]
    assert "ticket" not in MemoryClient().load("How do refunds work?")
    assert "ticket" in MemoryClient(role="support").load("What do refunds need?")


def test_a_project_s_own_store_is_used(home, command):
    (home / "client").mkdir()
    memory = MemoryClient("client")
    memory.todos()
    command("project", "separate", "client", "--store", str(home / "vault"), "--yes")
    memory.remember("The audit is in March", everywhere=False)

    assert json.loads(command("list", "--json")) == []
    assert "March" in command("--home", str(home / "vault"), "list")


def test_refusals_name_their_cause():
    memory = MemoryClient()
    with pytest.raises(MemtailError, match="no open todo here has the words or the id"):
        memory.done("abcdef12")
    with pytest.raises(MemtailError, match="limit of 16 MiB"):
        memory.record("x" * (17 << 20), "")


@pytest.mark.parametrize("folder", ["elsewhere", "long" * 30])
def test_it_finds_a_data_folder_that_the_settings_name(home, command, folder):
    (home / ".config/memtail").mkdir(parents=True)
    (home / ".config/memtail/config.toml").write_text(f'[storage]\npath = "{folder}"')
    MemoryClient().remember("Backups run at two")
    assert "Backups run at two" in command("--home", folder, "list")


def test_it_outlives_a_restart_and_serves_threads(home, command):
    memory = MemoryClient(home=home / "data")
    memory.record("first", "ok")
    command("--home", "data", "stop")
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda number: memory.record(f"question {number}", "ok"), range(8)))
    assert len(command("--home", "data", "export", "--turns").splitlines()) == 18


def test_without_a_daemon_it_says_how_to_get_one(monkeypatch):
    with pytest.raises(DaemonUnavailableError, match="`memtail start` starts one"):
        MemoryClient(start=False).todos()
    with monkeypatch.context() as changed, pytest.raises(DaemonUnavailableError, match="not on PATH"):
        changed.setenv("PATH", "")
        MemoryClient().todos()


def test_the_scheduled_job_goes_on_where_it_stopped(home, command):
    def run_job():
        job = Path(__file__).parents[2] / "examples/scheduled_job.py"
        report = subprocess.run([sys.executable, job, home / "inbox"], capture_output=True, text=True, check=True)
        command("run", "--once")
        return report.stdout.splitlines()

    def total(size):
        return f"The folder inbox now holds {size} bytes."

    (home / "inbox/videos").mkdir(parents=True)
    assert run_job() == [total(0)]

    (home / "inbox/videos/a").write_text("12345")
    for todo in ["Measure the subfolder videos", "Buy a larger disk"]:
        command("remember", "--project", "chat:disk-report", "--kind", "todo", todo)
    assert run_job() == [total(5), f"Last time: {total(0)}", "The subfolder videos holds 5 bytes."]

    command("rebuild")
    (home / "inbox/videos/a").unlink()
    assert run_job() == [total(0), f"Last time: {total(5)}"]
    assert run_job() == [total(0), f"Last time: {total(0)}"]
    job = MemoryClient("chat:disk-report", role="operations")
    assert texts(job.todos()) == ["Buy a larger disk"]
    assert texts(job.recall(tag="last-measurement")) == [total(0)]
