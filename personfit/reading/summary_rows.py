"""Rows such as "Median" or "Total" that someone typed above or below the respondents.

A label alone proves nothing, for people are called Max. Nor do the values, for many people answer 0
throughout. So a row with no label is a respondent, and one with a label is judged by this table:

                               plain label    label that may be a name
    at an end, values agree    left out       left out if no respondent would answer so, else refused
    otherwise                  refused        a respondent
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

import numpy as np

from personfit.errors import Refusal, listed
from personfit.reading.aggregates import Tally
from personfit.reading.cells import is_blank, meaning
from personfit.reading.names import quoted
from personfit.reading.selection import Item, Selection
from personfit.reading.summary_labels import MOST_SUMMARIES, Labelled, Labels, between
from personfit.reading.table import Batch, Table, take_rows

FEWEST_TO_DOUBT, FEWEST_TO_DROP = 5, 20
"""The other rows it takes, if the label may be a name. Among few, answers are a summary by chance."""
MOST_VALUES = 1000
"""A column with more is no item, as coding it will say."""
BOUNDS = {"minimum", "maximum"}


def drop_summary_rows(
    table: Table, chosen: Selection, again: Callable[[], AbstractContextManager[Table]]
) -> None:
    """`again` opens the same rows anew. Only a file with a label is read twice."""

    def kept(batches: Iterator[Batch], labels: Labels) -> Iterator[Batch]:
        start, found = 0, None
        for batch in batches:
            if found is None and labels.find(batch, start):
                with again() as whole:
                    found = _summaries(whole, labels, chosen.items)
            rows = np.arange(start, start + len(batch[0]))
            start += len(rows)
            if found and (dropped := np.isin(rows, [each.row for each in found])).any():
                batch = take_rows(batch, np.flatnonzero(~dropped))
            if len(batch[0]):
                yield batch
        if found:
            named = listed([f"{each.row + 1} ({quoted(each.label)})" for each in found], MOST_SUMMARIES)
            table.note("summary_rows", f"Row(s) {named} summarise the other rows, and were left out.")

    if table.format != "fhir":
        labels = Labels(table, chosen)
        table.batches = kept(table.batches, labels)


def _summaries(table: Table, labels: Labels, items: list[Item]) -> list[Labelled]:
    rows, labelled = 0, []
    columns = [Tally(item.rule.missing) for item in items]
    for batch in table.batches:
        labelled += labels.find(batch, rows)
        rows += len(batch[0])
        for column, item in zip(columns, items, strict=True):
            column.add(batch[item.at])
        if max(len(column.values) for column in columns) > MOST_VALUES:
            return []
    inner = between({each.row for each in labelled}, rows)
    for each in labelled:
        if each.is_plain and each.row in inner:
            raise _in_doubt(each, "is labelled as a summary, but stands among the respondents")
    return _judge([each for each in labelled if each.row not in inner], columns, len(inner))


def _judge(ends: list[Labelled], columns: list[Tally], others: int) -> list[Labelled]:
    # A summary takes in the respondents among the labelled rows, so they are told apart first.
    rest = _without(columns, ends)
    found = [each for each in ends if each.is_plain or (others >= FEWEST_TO_DOUBT and _agrees(each, rest))]
    rest = _without(columns, found)
    has_both_bounds = {each.kind for each in found} >= BOUNDS
    for each in found:
        if not _agrees(each, rest):
            raise _in_doubt(each, f"is labelled as a summary, but does not hold the {each.kind} of the rest")
        is_nobody = has_both_bounds if each.kind in BOUNDS else not _could_be_answers(each, rest)
        if not (each.is_plain or (is_nobody and others >= FEWEST_TO_DROP)):
            raise _in_doubt(each, f"holds the {each.kind} of the other rows, but could be a respondent")
    return found


def _without(columns: list[Tally], rows: list[Labelled]) -> list[Tally]:
    return [column.without([each.cells[j] for each in rows]) for j, column in enumerate(columns)]


def _agrees(row: Labelled, columns: list[Tally]) -> bool:
    pairs = zip(columns, row.cells, strict=True)
    return all(is_blank(cell) or column.has(row.kind, cell) for column, cell in pairs)


def _could_be_answers(row: Labelled, columns: list[Tally]) -> bool:
    given = {value for column in columns for value in column.values}
    return all(is_blank(cell) or meaning(cell) in given for cell in row.cells)


def _in_doubt(row: Labelled, doubt: str) -> Refusal:
    return Refusal(
        "summary_row",
        f"Row {row.row + 1} ({quoted(row.label)}) {doubt}. "
        "If it is no respondent, delete the row. If it is one, give it an id like the others, with a number.",
    )
