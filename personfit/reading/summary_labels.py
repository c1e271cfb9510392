"""Which rows are labelled as a summary. Whether they are one is for `summary_rows`."""

import re
from collections.abc import Container
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from personfit.reading.cells import is_blank, number
from personfit.reading.selection import Selection
from personfit.reading.table import Batch, Cells, Table, as_numpy, as_text

MOST_SUMMARIES, SAMPLE_ROWS = 30, 200
DISTINCT_SHARE = 0.9
"""A column with more distinct cells than this names the rows, as an id does."""
_WORDS = {
    "total": r"totals?|totale|totaal|sum|summe|somme|suma|soma|som|gesamt|overall|итого|合计|合計",
    "count": r"n|count|valid|responses|answered|anzahl",
    "mean": r"m|mean|average|avg|mittelwert|mw|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde|平均",
    "median": r"median|mdn|med|médiane|mediana|mediaan|50%",
    "mode": r"mode|modus|modalwert|moda",
    "minimum": r"min|minimum|m[ií]nimo|lowest",
    "maximum": r"max|maximum|m[aá]ximo|massimo|highest",
    "standard deviation": r"sd|std|st[. ]*d?[. ]*dev|(?:standard|std)[. ]*deviation",
    "variance": r"var|variance",
    "range": r"range",
    "count of gaps": r"n[ _]missing",
    "quartile": r"25%|75%",
}
_BEFORE = r"(?i)^[\s*_(-]*(?:(?:grand|sub|overall|column|item|sample|group|valid|total|n)[\s_-]+|sub)?"
_AFTER = r"(?:[\s_]+(?:score|value|answer|response)s?)?(?:\s*\((?:[^()\d]*|n ?= ?\d+)\))?[\s*_.:=)-]*$"
_LABELS = {kind: re.compile(f"{_BEFORE}(?:{words}){_AFTER}") for kind, words in _WORDS.items()}
_ANY_LABEL = f"{_BEFORE}(?:{'|'.join(_WORDS.values())}){_AFTER}"
"""In a syntax that Arrow's engine reads too."""
_NAME = re.compile(r"(?i)(?:[a-z]{1,3}|s[uo]ma|moda|media|massimo|m[aá]ximo|valid)\.?(?:\s*\(.*\))?")
"""Max, Min and Suma are people too, and SD is someone's initials."""


class Labelled(NamedTuple):
    row: int
    label: str
    kind: str
    is_plain: bool
    """False if the label may be a name, or a category of some background variable."""
    cells: list[str]
    """Of the items. At least one is filled."""


def _kind_of(label: str) -> str | None:
    return next((kind for kind, sign in _LABELS.items() if len(label) < 80 and sign.match(label)), None)


def between(labelled: Container[int], rows: int) -> range:
    """The rows that remain when the labelled ones are taken off either end."""
    start = next((row for row in range(rows) if row not in labelled), rows)
    stop = next((row + 1 for row in reversed(range(rows)) if row not in labelled), rows)
    return range(start, stop) or range(rows)


class Labels:
    """A label stands in the id column or, in a row with no id of its own, in the first that is no item."""

    def __init__(self, table: Table, chosen: Selection) -> None:
        self.id, self.items = chosen.id, [item.at for item in chosen.items]
        self.first = min(set(range(len(table.fields))).difference(self.items), default=None)
        self.is_index = self.first is not None and table.fields[self.first].nameless
        batches = table.peek(SAMPLE_ROWS)[0]
        firsts, ids = _sample(batches, self.first), _sample(batches, self.id)
        self.first_names_rows = len(set(firsts)) > DISTINCT_SHARE * len(firsts)
        self.has_whole_ids = sum(isinstance(number(each), int) for each in ids) > len(ids) / 2

    def find(self, batch: Batch, start: int) -> list[Labelled]:
        """`start` is the place of the batch's first row."""
        found = {}
        for at in dict.fromkeys(at for at in (self.first, self.id) if at is not None):
            names_rows = at == self.id or self.first_names_rows
            for row in labelled_rows(batch[at], may_recur=names_rows):
                label = _cell(batch[at], row)
                if (kind := _kind_of(label)) and (at == self.id or not self._has_own_id(batch, row)):
                    cells = [_cell(batch[item], row) for item in self.items]
                    if not all(map(is_blank, cells)):
                        is_plain = names_rows and not _NAME.fullmatch(label)
                        found[row] = Labelled(start + row, label, kind, is_plain, cells)
        return sorted(found.values())

    def _has_own_id(self, batch: Batch, row: int) -> bool:
        """Ids that are numbers get summarised too: by pandas, or by a formula drawn across the row."""
        if self.id is None or is_blank(cell := _cell(batch[self.id], row)):
            return False
        return not (self.has_whole_ids and (self.is_index or isinstance(number(cell), float)))


def labelled_rows(cells: Cells, may_recur: bool) -> list[int]:
    """The rows that hold a label, or the outermost of them. Words that recur are categories, as M is."""
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return []
    text = as_text(cells)
    if not pc.any(hits := pc.match_substring_regex(text, _ANY_LABEL)).as_py():
        return []
    rows = as_numpy(pc.indices_nonzero(hits)).tolist()
    if not may_recur and len(text.filter(hits).unique()) < len(rows):
        return []
    return sorted({*rows[:MOST_SUMMARIES], *rows[-MOST_SUMMARIES:]})


def _cell(cells: Cells, row: int) -> str:
    return (as_text(cells.slice(row, 1))[0].as_py() or "").strip()


def _sample(batches: list[Batch], at: int | None) -> list[str]:
    pieces = [] if at is None else [as_text(batch[at].slice(0, SAMPLE_ROWS)) for batch in batches]
    return [cell or "" for piece in pieces for cell in piece.to_pylist()]
