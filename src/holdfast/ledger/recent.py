"""The newest ids that begin with some text, each with a description. No store is made, locked or migrated."""

from contextlib import closing
from pathlib import Path

from holdfast.ledger.store import FILE_NAME, database_at

LIMIT = 50


def tasks(folder: Path, start: str) -> list[tuple[str, str]]:
    rows = "SELECT seq, task AS id, json_extract(data, '$.goal') AS text FROM events WHERE kind = 'TaskStarted'"
    return _newest(folder, start, f"{rows} AND json_extract(data, '$.parent') IS NULL")


def checkpoints(folder: Path, workspace: Path, start: str) -> list[tuple[str, str]]:
    text = "json_extract(data, '$.why') || ' ' || ifnull(json_extract(data, '$.label'), '') || ' ' || task"
    rows = f"SELECT seq, 'c' || seq AS id, {text} AS text FROM events WHERE kind = 'Checkpointed' AND workspace = ?"
    return _newest(folder, start, rows, workspace.as_uri())


def _newest(folder: Path, start: str, rows: str, *parameters: str) -> list[tuple[str, str]]:
    file = database_at(folder / FILE_NAME)
    sql = f"SELECT id, ifnull(text, '') FROM ({rows}) WHERE instr(id, ?) = 1 ORDER BY seq DESC LIMIT {LIMIT}"
    with file.explained(), closing(file.look()) as db:
        return db.execute(sql, [*parameters, start.encode(errors="replace").decode()]).fetchall()
