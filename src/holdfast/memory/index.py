"""Lexical search. FTS5 picks candidates at a bounded cost, and they are scored here, each with its surroundings."""

import json
import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from hashlib import blake2b

from holdfast.memory.terms import date_terms, dates_named, stop_terms, terms

MAX_QUERY_CHARS = 20_000
MAX_TERMS = 32
POSTINGS = 4000  # how many matches FTS5 may rank for one query
CANDIDATES = 150

SATURATION, LENGTH_PENALTY = 0.9, 0.4  # BM25's k1 and b
NEIGHBOUR = 0.5  # what a term is worth in the row before or after, in the same thread
THREAD = 0.3  # and anywhere in the thread
_ASKS = "§asks"  # marks a row with a question, which the next may answer in quite other words


@dataclass(frozen=True)
class Hit:
    seq: int
    score: float
    matched: dict[str, float]  # the query's terms that the row itself holds, and the share of rows that hold each
    size: int  # its distinct terms


@dataclass(frozen=True)
class _Row:
    counts: Counter[str]
    thread: int | None


def digest_of(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


class Index:
    """Holds current rows only, so no search can return another kind."""

    def __init__(self, db: sqlite3.Connection, table: str) -> None:
        self.db, self.table = db, table

    def add(self, seq: int, text: str, *, labels: str = "", at: float | None = None, thread: str = "") -> None:
        """Rows of one `thread`, such as a conversation, lend each other meaning."""
        found = [*(terms(f"{labels} {text}") or stop_terms(text)), *(date_terms(at) if at is not None else ())]
        found += [_ASKS] * (bool(thread) and "?" in text)
        self.db.execute(
            f"INSERT INTO {self.table} (rowid, terms, digest, thread) VALUES (?, ?, ?, ?)",
            (seq, " ".join(found), digest_of(text), digest_of(thread) if thread else None),
        )

    def remove(self, seq: int) -> None:
        self.db.execute(f"DELETE FROM {self.table} WHERE rowid = ?", (seq,))

    def is_empty(self) -> bool:
        return not self.db.execute(f"SELECT 1 FROM {self.table} LIMIT 1").fetchone()

    def search(self, query: str, limit: int = 0, among: Collection[int] | None = None) -> list[Hit]:
        """Best first: at least `limit` rows if so many match, and mostly more."""
        query = query[:MAX_QUERY_CHARS]
        total = self.db.execute(f"SELECT count(*) FROM {self.table}_docsize").fetchone()[0]
        wanted = list(dict.fromkeys([*dates_named(query), *(terms(query) or stop_terms(query))]))
        found = {term: count for term in wanted[: MAX_TERMS * 8] if (count := self._frequency(term, total))}
        frequency = {term: found[term] for term in sorted(found, key=found.__getitem__)[:MAX_TERMS]}
        seqs = self._candidates(frequency, max(limit, CANDIDATES), among)
        near = {seq + step for seq in seqs for step in (-1, 0, 1)}
        rows = self._rows(near if among is None else near.intersection(among))
        return sorted(_score(rows, frequency, total), key=lambda hit: (-hit.score, -hit.seq))

    def _frequency(self, term: str, total: int) -> int:
        """How many rows hold the term. For a common one, an estimate from the oldest of them."""
        matches = f"SELECT rowid FROM {self.table} WHERE {self.table} MATCH ? LIMIT {POSTINGS + 1}"
        count, last = self.db.execute(f"SELECT count(*), max(rowid) FROM ({matches})", (f'"{term}"',)).fetchone()
        return int(count if count <= POSTINGS else min(total, max(count, count * total // last)))

    def _candidates(self, frequency: dict[str, int], limit: int, among: Collection[int] | None) -> set[int]:
        """The best rows by the rare terms, and the newest that hold as many as can be of the common ones."""
        rare, common, spent = list[str](), list[str](), 0
        for term, count in frequency.items():
            spent += count
            (rare if spent <= POSTINGS or among is not None else common).append(f'"{term}"')
        found = self._matching(" OR ".join(rare), "rank", limit, among) if rare else set()
        common = common[:4]
        while common:
            newest = self._matching(" AND ".join(common), "rowid DESC", limit, among)
            found |= newest
            common = common[:-1] if len(newest) < limit else []
        return found

    def _matching(self, expression: str, order: str, limit: int, among: Collection[int] | None) -> set[int]:
        only = "" if among is None else "AND +rowid IN (SELECT value FROM json_each(:among))"
        order = order.replace("rank", f"bm25({self.table}), rowid DESC")
        sql = f"SELECT rowid FROM {self.table} WHERE {self.table} MATCH :terms {only} ORDER BY {order} LIMIT :limit"
        values = {"terms": expression, "limit": min(limit, 10**9), "among": json.dumps(list(among or ()))}
        return {seq for (seq,) in self.db.execute(sql, values)}

    def _rows(self, seqs: Iterable[int]) -> dict[int, _Row]:
        sql = f"SELECT rowid, terms, thread FROM {self.table} WHERE rowid IN (SELECT value FROM json_each(?))"
        found = self.db.execute(sql, (json.dumps(sorted(seqs)),))
        return {seq: _Row(Counter(text.split()), thread) for seq, text, thread in found}


def _score(rows: dict[int, _Row], frequency: dict[str, int], total: int) -> Iterable[Hit]:
    own = _bm25(rows, frequency, total)
    threads: dict[int | None, dict[str, float]] = defaultdict(dict)
    for seq, row in rows.items():
        if row.thread is not None:
            _raise(threads[row.thread], own[seq], 1)
    for seq, row in rows.items():
        weights = dict(own[seq])
        beside = [
            other for other in (seq - 1, seq + 1) if row.thread and other in rows and rows[other].thread == row.thread
        ]
        for other in beside:
            _raise(weights, own[other], NEIGHBOUR)
        if own[seq] or (seq - 1 in beside and own[seq - 1] and _ASKS in rows[seq - 1].counts):
            score = sum(weights.values()) + THREAD * sum((threads[row.thread] or own[seq]).values())
            yield Hit(seq, score, {term: frequency[term] / total for term in own[seq]}, len(row.counts))


def _bm25(rows: dict[int, _Row], frequency: dict[str, int], total: int) -> dict[int, dict[str, float]]:
    """FTS5's own gives nothing for a term that half of the rows hold, which in a small store is most terms."""
    rarity = {term: math.log(1 + (total - count + 0.5) / (count + 0.5)) for term, count in frequency.items()}
    usual = sum(row.counts.total() for row in rows.values()) / max(1, len(rows))
    weights = {}
    for seq, row in rows.items():
        damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * row.counts.total() / usual)
        held = ((term, row.counts[term]) for term in rarity if term in row.counts)
        weights[seq] = {term: rarity[term] * count / (count + damping) for term, count in held}
    return weights


def _raise(weights: dict[str, float], others: dict[str, float], share: float) -> None:
    for term, weight in others.items():
        weights[term] = max(weights.get(term, 0), weight * share)
