"""Gives a ledger a long history by copying real jobs, since running a million would take too long."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

SECOND = 1_000_000
DAY = 86_400 * SECOND


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def renumbered(record: bytes, job: int) -> bytes:
    """A record is its length, then the job's id and its array's, which are a byte each in the originals."""
    fields = varint(job) * 2 + record[6:]
    return len(fields).to_bytes(4, "little") + fields


def multiply_jobs(path: Path, total: int) -> int:
    """Copies the jobs, all finished and numbered from 1, until there are `total`. Returns the last id.

    The controller must be stopped.
    """
    with closing(sqlite3.connect(path)) as ledger, ledger:
        ledger.execute("PRAGMA cache_size = -200000")
        ledger.create_function("renumbered", 2, renumbered)
        [(originals,)] = ledger.execute("SELECT max(id) FROM jobs")
        # A copy ended at least a day ago, so that none counts as recent.
        age = f"({DAY} + ({total} - copy.id) * {SECOND})"
        changed = {
            "id": "copy.id",
            "array_id": "copy.id",
            "record": "renumbered(original.record, copy.id)",
            "token": "printf('%030x', copy.id)",
            "submitted": f"original.submitted - {age}",
            "ended": f"original.ended - {age}",
        }
        for table in ("submissions", "jobs"):
            columns = [column[1] for column in ledger.execute(f"PRAGMA table_info({table})")]
            names = ", ".join(f'"{column}"' for column in columns)
            values = ", ".join(changed.get(column, f'original."{column}"') for column in columns)
            ledger.execute(
                f"""WITH RECURSIVE copy(id) AS
                    (SELECT :originals + 1 UNION ALL SELECT id + 1 FROM copy WHERE id < :total)
                INSERT INTO {table} ({names})
                SELECT {values} FROM copy CROSS JOIN {table} AS original ON original.id = copy.id % :originals + 1""",
                {"originals": originals, "total": total},
            )
        [(last,)] = ledger.execute("SELECT max(id) FROM jobs")
    os.sync()  # or the timed commits would queue behind these writes
    return int(last)
