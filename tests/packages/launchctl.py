"""Stands in for macOS's launchctl: it reads the agent's property list, and runs the program as that says."""

import json
import os
import plistlib
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

DOMAIN = f"gui/{os.getuid()}"
STATE = Path.home() / "launchd.json"


def is_running(job: dict[str, Any]) -> bool:
    state = subprocess.run(["/bin/ps", "-o", "stat=", "-p", str(job.get("pid"))], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def start(job: dict[str, Any]) -> None:
    if not is_running(job):
        variables = {"HOME": str(Path.home()), "PATH": "/usr/bin:/bin"} | job["EnvironmentVariables"]
        with Path(job["StandardErrorPath"]).open("a") as log:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": log}
            job["pid"] = subprocess.Popen(job["ProgramArguments"], cwd="/", env=variables, **streams).pid


def obey(arguments: list[str], jobs: dict[str, Any], disabled: list[str]) -> None:
    match arguments:
        case ["print", domain] if domain == DOMAIN:
            pass
        case ["print-disabled", domain] if domain == DOMAIN:
            print(*(f'\t"{service.rpartition("/")[2]}" => disabled' for service in disabled), sep="\n")
        case ["disable", service]:
            disabled.append(service)
        case ["enable", service]:
            disabled[:] = set(disabled) - {service}
        case ["bootstrap", domain, file] if domain == DOMAIN:
            job = plistlib.loads(Path(file).read_bytes())
            service = f"{DOMAIN}/{job['Label']}"
            if service in jobs or service in disabled:
                sys.exit("Bootstrap failed: 5: Input/output error")
            jobs[service] = job
            if job["RunAtLoad"]:
                start(job)
        case ["kickstart", service] if service in jobs:
            start(jobs[service])
        case ["print", service] if service in jobs:
            print("\tstate =", "running" if is_running(jobs[service]) else "not running")
        # As the real one does, it returns while the job is still ending.
        case ["bootout", service] if service in jobs:
            jobs[service]["is_ending"] = True
            if is_running(jobs[service]):
                os.kill(jobs[service]["pid"], signal.SIGTERM)
        case _:
            sys.exit(f"launchctl knows nothing of {arguments}")


loaded, disabled = json.loads(STATE.read_text()) if STATE.exists() else ({}, [])
jobs = {service: job for service, job in loaded.items() if "is_ending" not in job or is_running(job)}
obey(sys.argv[1:], jobs, disabled)
STATE.write_text(json.dumps([jobs, disabled]))
