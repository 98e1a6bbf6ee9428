"""The plugin's log: JSON lines without secrets, in the form that the core reads."""

import json
import logging
import sys
import threading
from collections import Counter
from datetime import UTC, datetime

from ._redact import Redactor

log = logging.getLogger("bellows_sdk")

LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING, "error": logging.ERROR}
_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class _Hidden:
    """The secrets of every open instance, since a log line does not say whose it is."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: Counter[str] = Counter()
        self._redactor: Redactor | None = None

    def add(self, secrets: list[str]) -> None:
        self._count(secrets, 1)

    def remove(self, secrets: list[str]) -> None:
        self._count(secrets, -1)

    def _count(self, secrets: list[str], change: int) -> None:
        with self._lock:
            for secret in secrets:
                self._holders[secret] += change
                if self._holders[secret] in (0, change):
                    self._redactor = None
                if not self._holders[secret]:
                    del self._holders[secret]

    def redactor(self) -> Redactor:
        with self._lock:
            self._redactor = self._redactor or Redactor(self._holders)
            return self._redactor


hidden = _Hidden()


class JSONLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        try:
            message = record.getMessage()
        except (TypeError, ValueError, KeyError):  # logging would print the arguments as they are
            message = f"{record.msg} {record.args}"
        fields = {key: value for key, value in vars(record).items() if key not in _BUILT_IN}
        fields["msg"] = message
        if record.exc_info:
            fields["stack"] = self.formatException(record.exc_info)
        secrets = hidden.redactor()
        level = next((name for name, number in LEVELS.items() if record.levelno <= number), "error")
        line = {"time": datetime.fromtimestamp(record.created, UTC).isoformat(), "level": level.upper()}
        return json.dumps(line | {key: secrets.text(str(value)) for key, value in fields.items()})


def set_up(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JSONLines())
    logging.basicConfig(level=LEVELS[level], handlers=[handler], force=True)
    logging.captureWarnings(True)
    threading.excepthook = _log_thread_failure


def _log_thread_failure(failure: threading.ExceptHookArgs) -> None:
    log.error("a thread of the plugin failed", exc_info=failure.exc_value)
