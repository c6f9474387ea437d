"""Telling an index or a cache from a data file without opening it.

On POSIX, closing a file drops every lock that the process holds on it, and a second writer could then get in. SQLite
puts off its own closing until those locks are released, so it alone may look inside.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

_SMALLEST_PAGE = 512
_COMPANIONS = ("-journal", "-wal", "-shm")


def is_database(path: Path) -> bool:
    size = path.stat().st_size if path.is_file() else 0
    if not size or size % _SMALLEST_PAGE:
        return False
    address = f"file:{quote(bytes(path.absolute()), safe='')}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=0)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:  # one that is locked or damaged is still a database
        return error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
    return True


def is_companion(path: Path) -> bool:
    """Whether SQLite keeps this file beside a database while it writes. A new database is empty until then."""
    owner = path.with_name(path.name.rpartition("-")[0] or path.name)
    return path.name.endswith(_COMPANIONS) and owner.is_file() and (not owner.stat().st_size or is_database(owner))
