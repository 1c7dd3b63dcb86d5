"""Application logs: one JSON object a line, and never a payload."""

import json
import logging
import traceback
from datetime import UTC, datetime

# Only these explain themselves. Any other exception's words may quote a param, a reply or a secret.
_SAFE_TO_QUOTE = ("OperationalError", "KeyringError", "BadCheckpoint", "PermissionError")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if trace_id := getattr(record, "trace_id", None):
            line["trace_id"] = trace_id
        if record.exc_info and (error := record.exc_info[1]):
            name = type(error).__name__
            line["error"] = f"{name}: {error}" if name in _SAFE_TO_QUOTE else name
            line["stack"] = [f"{at.filename}:{at.lineno}" for at in traceback.extract_tb(error.__traceback__)[-12:]]
        return json.dumps(line, ensure_ascii=False)
