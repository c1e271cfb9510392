"""What each column of a sample holds, and whether it could be an item."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from personfit.reading.cells import NON_ANSWER, Rule, Unreadable, is_blank, meanings, number
from personfit.reading.ranges import stray_codes
from personfit.reading.summary_labels import between, labelled_rows
from personfit.reading.table import Cells, Field, Table, distinct, pruned, texts

Kind = Literal["codes", "labels", "number", "text", "empty"]
SAMPLE_CELLS, SAMPLE_ROWS = 400_000, 10_000
MOST_VALUES = 30
MOST_CATEGORIES = 11
"""Wider columns are taken when named, but never proposed: they are far more often counts or totals."""

_NOT_ITEMS = {
    "a background variable": r"age|agegp|sex|gender|male|female|race|ethnic\w*|edu|educ|education|marital"
    r"|income|birth\w*|dob|country|region|site|cent(er|re)|clinic|group|arm|condition|cohort|wave"
    r"|visit|year|language",
    "a total": r"total|tot|sum|score|mean|avg|average",
    "a timing": r"time|timing|timer|rt|duration|seconds|latency|click|submit",
    "a rank": r"rank|ranking",
    "about the response": r"status|progress|finished|complete|consent|lastpage|instance|flagged",
}
_SURVEY_RECORD = re.compile(
    r"IPAddress|ipaddr|Location(Latitude|Longitude|Accuracy)|Recipient(LastName|FirstName|Email)"
    r"|DistributionChannel|External(Data)?Reference|ResponseSet|EmailAddress|startlanguage"
)
_BACKGROUND_QUESTION = re.compile(
    r"what(?: is|'s) (?:your|the highest level)|how old (?:are|is)|how many children|which gender",
    re.IGNORECASE,
)


@dataclass
class Profile:
    at: int
    field: Field
    values: list[str]
    which: NDArray[Any]
    """For each row, its index into `values`."""
    left_out: str | None = None
    """Why it is not proposed as an item."""

    @cached_property
    def counts(self) -> Counter[str]:
        """Of each answer."""
        counts: Counter[str] = Counter()
        for value, count in zip(self.values, np.bincount(self.which).tolist(), strict=True):
            if not is_blank(value):
                counts[value.strip()] += count
        return counts

    @cached_property
    def reading(self) -> dict[str, int | None]:
        """The code of each answer that has one without help from a spec."""
        rule, codes = Rule("", meanings(()), self.field), {}
        for value, _ in self.counts.most_common(4 * MOST_VALUES):
            try:
                codes[value] = rule.read(value)
            except Unreadable:
                continue
        return codes

    @cached_property
    def non_answers(self) -> dict[str, str]:
        """The answers whose text says that they are none, each with that text."""
        said = {}
        for value, _ in self.counts.most_common(MOST_VALUES):
            code = self.reading.get(value)
            label = value if code is None else self.field.labels.get(code, value)
            said[value] = self.field.displays.get(value, label)
        return {value: text for value, text in said.items() if NON_ANSWER.search(text)}

    @cached_property
    def codes(self) -> set[int]:
        found = self.reading.items()
        return {code for value, code in found if code is not None and value not in self.non_answers}

    @cached_property
    def words(self) -> list[str]:
        """The answers of a column of labels."""
        answers = [value for value in self.counts if value not in self.non_answers]
        return [self.field.displays.get(value, value) for value in answers]

    @cached_property
    def kind(self) -> Kind:
        given = self.counts.total() - sum(self.counts[value] for value in self.non_answers)
        if not given:
            return "empty"
        common = self.counts.most_common(4 * MOST_VALUES)
        coded = sum(
            count for value, count in common if value in self.reading and value not in self.non_answers
        )
        # A stray word or fraction leaves it an item, so that reading it names the cell.
        if coded >= 0.9 * given and len(self.counts) <= MOST_VALUES:
            strays = stray_codes(self.codes)
            kept = self.codes.difference(strays)
            odd = sum(count for value, count in common if self.reading.get(value) in strays)
            small = (
                kept and max(kept) - min(kept) < MOST_CATEGORIES and max(map(abs, kept)) <= MOST_CATEGORIES
            )
            if not self.codes or (small and len(strays) <= 6 and (odd <= given / 2 or max(self.codes) <= 10)):
                return "codes"
        if all(number(value) is not None for value, _ in common[:10]):
            return "number"
        repeats = len(self.words) <= max(given / 2, min(given, 3))
        return "labels" if repeats and len(self.words) <= MOST_CATEGORIES else "text"

    @property
    def heading(self) -> str:
        """Its name, without the position that tells it from a namesake."""
        return self.field.name.removesuffix(f" (column {self.at + 1})")

    @property
    def is_readable(self) -> bool:
        return self.kind == "labels" or self.counts.keys() <= self.reading.keys() | self.non_answers.keys()

    def numbers(self, codes: dict[str, int | None] | None = None) -> NDArray[np.float64]:
        """Each row's code, or NaN."""
        found = self.reading if codes is None else codes
        known = [
            None if value.strip() in self.non_answers else found.get(value.strip()) for value in self.values
        ]
        return np.array(known, np.float64)[self.which]  # type: ignore[no-any-return]


def sample(table: Table) -> tuple[list[Profile], bool]:
    """The profiles of the first rows, and whether those are all."""
    rows = min(SAMPLE_ROWS, max(200, SAMPLE_CELLS // len(table.fields)))
    batches, whole = table.peek(rows)
    columns = [_first([batch[at] for batch in batches], rows) for at in range(len(table.fields))]
    # Totals and means would be proposed as missing codes. Whether they are summaries is for the reader.
    firsts = texts([columns[0][0][index] for index in columns[0][1]])
    inner = between(labelled_rows(firsts, may_recur=False), len(firsts))
    respondents = slice(inner.start, inner.stop)
    profiles = []
    for at, (field, (values, which)) in enumerate(zip(table.fields, columns, strict=True)):
        if len(which[respondents]) < len(which):
            used, which = np.unique(which[respondents], return_inverse=True)
            values = [values[index] for index in used]
        profile = Profile(at, field, values, which)
        profile.left_out = field.not_an_item or _named_otherwise(field)
        profiles.append(profile)
    return profiles, whole and table.has_all_fields


def _first(pieces: list[Cells], rows: int) -> tuple[list[str], NDArray[Any]]:
    seen: dict[str, int] = {}
    parts = [np.empty(0, np.intp)]
    for piece in pieces:
        if rows > 0:
            values, which = distinct(pruned(piece.slice(0, rows)))
            parts.append(np.array([seen.setdefault(value, len(seen)) for value in values])[which])
            rows -= len(which)
    return list(seen), np.concatenate(parts)


def _named_otherwise(field: Field) -> str | None:
    if "___" in field.name or "(choice=" in field.name:
        return "a checkbox"
    if field.name.endswith("_complete") or field.name == "Complete?":
        return "the status of a form"
    if any(_SURVEY_RECORD.fullmatch(name) for name in (field.name, field.text)):
        return "about the response"
    if "total score" in field.text.lower():
        return "a total"
    if _BACKGROUND_QUESTION.match(field.text or field.name):
        return "a background variable"
    # Only a short name counts: a question may well speak of age or of time.
    words = re.findall(r"[A-Z]?[a-z]+(?:RT)?|[A-Z]+(?![a-z])", field.name)
    if len(words) > 3 or field.block or "[" in field.name:
        return None
    ends = [
        word.lower()
        for word in ([*words[:1], *words[-1:]] if " " not in field.name or len(words) < 3 else [])
    ]
    return next(
        (what for what, sign in _NOT_ITEMS.items() if any(re.fullmatch(sign, end) for end in ends)), None
    )
