"""A client for memtail, a local long-term memory for AI assistants."""

from memtail._client import MemoryClient
from memtail._daemon import DaemonUnavailableError, MemtailError
from memtail._memory import Kind, Memory, State

__all__ = ["DaemonUnavailableError", "Kind", "Memory", "MemoryClient", "MemtailError", "State"]
