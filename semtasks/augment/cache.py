"""Good translations on disk, each saved as it arrives, so that a killed job asks for none of them again."""

import hashlib
import json
import os
import sqlite3
import threading
from pathlib import Path

from semtasks.data.options import PathName
from semtasks.errors import InputError, SemtasksError

FORMAT_VERSION = 1


class TranslationCache:
    def __init__(self, folder: PathName | None) -> None:
        folder = folder or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "semtasks")
        self.path = Path(folder) / "translations.sqlite"
        self._lock = threading.Lock()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"can't open the translation cache {self.path} ({error}); give another `cache`") from None
        version = int(self._execute("PRAGMA user_version") or 0)
        if version > FORMAT_VERSION:
            raise InputError(f"{self.path} has format version {version}; upgrade semtasks, or give another `cache`")
        self._execute("CREATE TABLE IF NOT EXISTS translations (key TEXT PRIMARY KEY, text TEXT NOT NULL)")
        self._execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _execute(self, statement: str, *values: str) -> str | None:
        """The first value that the statement selects, if any."""
        try:
            with self._lock:
                row = self._database.execute(statement, values).fetchone()
                return str(row[0]) if row else None
        except sqlite3.Error as error:
            raise SemtasksError(
                f"the translation cache {self.path} failed ({error}); free some space, or give another `cache`"
            ) from None

    def get(self, translator: str, source: str, target: str, text: str) -> str | None:
        return self._execute("SELECT text FROM translations WHERE key = ?", _key(translator, source, target, text))

    def put(self, translator: str, source: str, target: str, text: str, translation: str) -> None:
        key = _key(translator, source, target, text)
        self._execute("INSERT OR REPLACE INTO translations VALUES (?, ?)", key, translation)

    def forget(self, translator: str, source: str, target: str, text: str) -> None:
        self._execute("DELETE FROM translations WHERE key = ?", _key(translator, source, target, text))

    def close(self) -> None:
        with self._lock:
            self._database.close()


def _key(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
