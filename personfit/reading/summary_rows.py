"""Rows such as "Median" or "Total" that someone typed above or below the respondents.

A label alone proves nothing, for people are called Max. Nor do the values, for many people answer 0
throughout. A row is left out only where both agree, and refused where they leave a doubt.
"""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from personfit.errors import Refusal, listed
from personfit.reading.aggregates import ANY_LABEL, COMMON_KINDS, Tally, could_be_name, kind_of
from personfit.reading.cells import is_blank
from personfit.reading.names import quoted
from personfit.reading.selection import Item, Selection
from personfit.reading.table import Batch, Cells, Table, as_numpy, as_text, distinct, take_rows

WINDOW, MOST_SUMMARIES = 200, 30
"""The rows looked at, at either end, and how many of them may be summaries."""
Row = tuple[int, Sequence[str]]
"""Its place, and some of its cells."""
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class _Suspect:
    row: int
    cells: Sequence[str]
    label: str
    kind: str | None
    """What its label says it is. None if the label is only unlike the others."""
    is_id: bool
    stands_out: bool
    """Whether the other labels are numbers or codes, so that this one is hardly a name."""


def drop_summary_rows(
    table: Table, chosen: Selection, again: Callable[[], AbstractContextManager[Table]]
) -> None:
    """`again` opens the same rows anew. Only a file with a suspect label is read twice."""
    items = {item.at for item in chosen.items}
    first = next((at for at in range(len(table.fields)) if at not in items), None)
    places = [at for at in dict.fromkeys((chosen.id, first)) if at is not None]

    def suspects(rows: Iterable[Row]) -> list[_Suspect]:
        return _suspects(list(rows), len(places), chosen.id is not None)

    def summaries() -> list[_Suspect]:
        ends = _Ends([*places, *(item.at for item in chosen.items)])
        columns: list[Counter[str]] = [Counter() for _ in chosen.items]
        with again() as whole:
            for batch in whole.batches:
                ends.add(batch)
                for column, item in zip(columns, chosen.items, strict=True):
                    values, which = distinct(batch[item.at])
                    column.update(dict(zip(values, np.bincount(which).tolist(), strict=True)))
                if max(map(len, columns)) > 1000:  # No item, as coding it will say.
                    return []
        return _judge([suspects(ends.head), suspects(reversed(ends.foot))], columns, chosen.items)

    def kept(batches: Iterator[Batch]) -> Iterator[Batch]:
        ends, found = _Ends(places), None
        for batch in batches:
            rows = np.arange(ends.rows, ends.rows + len(batch[0]))
            ends.add(batch)
            if found is None and (suspects(ends.head) or suspects(reversed(ends.foot))):
                found = summaries()
            if found and (dropped := np.isin(rows, [each.row for each in found])).any():
                batch, rows = take_rows(batch, np.flatnonzero(~dropped)), rows[~dropped]
            if len(rows):
                if chosen.id is not None:
                    _refuse_among_respondents(batch[chosen.id], rows)
                yield batch
        if found:
            named = listed([f"{each.row + 1} ({quoted(each.label)})" for each in found], MOST_SUMMARIES)
            table.note("summary_rows", f"Row(s) {named} summarise the other rows, and were left out.")

    if places and table.format != "fhir":
        table.batches = kept(table.batches)


class _Ends:
    """The first and the last rows met so far, of some columns."""

    def __init__(self, columns: list[int]) -> None:
        self.columns, self.rows = columns, 0
        self.head: list[Row] = []
        self.foot: deque[Row] = deque(maxlen=WINDOW)

    def add(self, batch: Batch) -> None:
        rows = range(len(batch[0]))
        self.head += self._read(batch, rows[: WINDOW - len(self.head)])
        self.foot += self._read(batch, rows[-WINDOW:])
        self.rows += len(rows)

    def _read(self, batch: Batch, rows: range) -> Iterator[Row]:
        columns = [as_text(batch[at].slice(rows.start, len(rows))).to_pylist() for at in self.columns]
        for row, *cells in zip(rows, *columns, strict=True):
            yield self.rows + row, [(cell or "").strip() for cell in cells]


def _suspects(rows: list[Row], places: int, has_id: bool) -> list[_Suspect]:
    """The run of oddly labelled rows with which `rows` begin. Their first `places` cells may hold a label."""
    counts = [Counter(cells[place] for _, cells in rows) for place in range(places)]

    def labelled(cells: Sequence[str]) -> int | None:
        # In any column but the id, a word that recurs is a category, as "Average" may be.
        own = (at for at in range(places) if counts[at][cells[at]] == 1 or (has_id and not at))
        return next((at for at in own if kind_of(cells[at])), None)

    def is_odd(row: Row) -> bool:
        return not _DIGIT.search(row[1][0]) or labelled(row[1]) is not None

    odd = list(takewhile(is_odd, rows[:MOST_SUMMARIES]))
    if not odd:
        return []
    rest = rows[len(odd) :]
    numbered = len(rest) >= 10 and all(_DIGIT.search(cells[0]) or kind_of(cells[0]) for _, cells in rest)
    run = odd if numbered else list(takewhile(lambda row: labelled(row[1]) is not None, odd))
    found = []
    for row, cells in run:
        at = labelled(cells)
        label, is_id = cells[at or 0], has_id and not at
        stands_out = _are_numbered([other[at or 0] for _, other in rows[len(run) :]])
        if at is not None or label or is_id:
            kind = None if at is None else kind_of(label)
            found.append(_Suspect(row, cells[places:], label, kind, is_id, stands_out))
    return found


def _are_numbered(labels: list[str]) -> bool:
    return sum(bool(_DIGIT.search(label)) for label in labels) > 0.8 * len(labels)


def _judge(runs: list[list[_Suspect]], columns: list[Counter[str]], items: list[Item]) -> list[_Suspect]:
    """The summaries among the runs at the two ends, each listed from the edge inwards."""

    def evidence(suspects: Iterable[_Suspect]) -> dict[int, "_Evidence"]:
        apart = {suspect.row: suspect for suspect in suspects}
        tallies = [
            Tally(_without(column, [each.cells[j] for each in apart.values()]), item.rule.missing)
            for j, (column, item) in enumerate(zip(columns, items, strict=True))
        ]
        return {row: _Evidence(suspect, tallies) for row, suspect in apart.items()}

    # A summary takes in the respondents among the suspects, so they are told apart first.
    first = evidence(suspect for run in runs for suspect in run)
    claims = evidence(each.suspect for each in first.values() if not each.is_respondent())
    for run in runs:
        for at, suspect in enumerate(run):
            is_beyond = any(inner.row in claims for inner in run[at:])
            is_unknown = not suspect.kind and any(other.row in claims for other in run)
            if suspect.row not in claims and first[suspect.row].filled and (is_beyond or is_unknown):
                raise _in_doubt(suspect.row, suspect.label, "stands among rows that summarise the others")
    kinds = {each.suspect.kind for each in claims.values()}
    for each in claims.values():
        each.check(is_paired={"minimum", "maximum"} <= kinds)
    return [claims[row].suspect for row in sorted(claims)]


def _without(column: Counter[str], cells: list[str]) -> Counter[str]:
    trimmed: Counter[str] = Counter()
    for cell, count in column.items():
        trimmed[cell.strip()] += count
    return trimmed - Counter(cells)


class _Evidence:
    """What a suspect's cells show beside the other rows."""

    def __init__(self, suspect: _Suspect, tallies: list[Tally]) -> None:
        self.suspect, self.others = suspect, tallies[0].rows
        self.filled = [pair for pair in zip(tallies, suspect.cells, strict=True) if not is_blank(pair[1])]
        self.is_full = len(self.filled) > len(tallies) / 2
        kinds = [suspect.kind] if suspect.kind else COMMON_KINDS
        self.shown = next((k for k in kinds if all(tally.has(k, cell) for tally, cell in self.filled)), None)

    def is_respondent(self) -> bool:
        suspect = self.suspect
        if self.others < 2:
            return True
        if suspect.kind is None:
            return not (self.shown and self.is_full and len(self.filled) > 3)
        if could_be_name(suspect.label):
            is_bound = suspect.stands_out and all(t.is_past(suspect.kind, cell) for t, cell in self.filled)
            return not (self.is_full and (self.shown or is_bound))
        return not (self.shown or suspect.is_id or suspect.stands_out)

    def check(self, is_paired: bool) -> None:
        """Refuse it unless it is surely a summary."""
        suspect = self.suspect
        if not self.shown:
            doubt = f"is labelled as a summary, but does not hold the {suspect.kind or 'summary'} of the rest"
            raise _in_doubt(suspect.row, suspect.label, doubt)
        is_sure = (
            suspect.stands_out
            or (suspect.is_id and not could_be_name(suspect.label))
            or (is_paired and suspect.kind in ("minimum", "maximum"))
            or (self.others >= 20 and not any(tally.could_be_answer(cell) for tally, cell in self.filled))
        )
        if not (suspect.kind and is_sure):
            doubt = f"holds the {self.shown} of the other rows, but could be a respondent"
            raise _in_doubt(suspect.row, suspect.label, doubt)


def _refuse_among_respondents(ids: Cells, rows: NDArray[Any]) -> None:
    """A summary between numbered respondents is of some group of them, so it cannot be checked."""
    if pa.types.is_integer(ids.type) or pa.types.is_floating(ids.type):
        return
    text = as_text(ids)
    if pc.any(hits := pc.match_substring_regex(text, ANY_LABEL)).as_py():
        numbered = pc.sum(pc.match_substring_regex(text, "[0-9]")).as_py() > 0.8 * len(text)
        for at in as_numpy(pc.indices_nonzero(hits)).tolist() if numbered else ():
            if not could_be_name(label := text[at].as_py()):
                raise _in_doubt(rows[at], label, "is labelled as a summary, but stands among the respondents")


def _in_doubt(row: int, label: str, doubt: str) -> Refusal:
    return Refusal(
        "summary_row",
        f"Row {row + 1} ({quoted(label) if label else 'with no id'}) {doubt}. "
        "If it is no respondent, delete the row. If it is one, give it an id like the others, with a number.",
    )
