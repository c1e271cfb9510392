"""What a label such as "Median" promises of a row, and whether a cell keeps that promise."""

import re
from collections import Counter
from functools import cached_property

import numpy as np

from personfit.reading.cells import is_blank, meaning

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
    "count of gaps": r"missing|blanks?",
    "quartile": r"25%|75%",
}
_BEFORE = r"^[\s*_(-]*(?:(?:grand|sub|overall|column|item|sample|group|valid|total|n)[\s_-]+|sub)?"
_AFTER = r"(?:[\s_]+(?:score|value|answer|response)s?)?(?:\s*\([^()]{0,30}\))?[\s*_.:=)-]*$"
ANY_LABEL = f"(?i){_BEFORE}(?:{'|'.join(_WORDS.values())}){_AFTER}"
"""In a syntax that Arrow's engine reads too."""
_LABELS = {kind: re.compile(f"(?i){_BEFORE}(?:{words}){_AFTER}") for kind, words in _WORDS.items()}
COMMON_KINDS = ("total", "mean", "median", "mode", "minimum", "maximum")


def kind_of(label: str) -> str | None:
    return next((kind for kind, sign in _LABELS.items() if len(label) < 80 and sign.match(label)), None)


def could_be_name(label: str) -> bool:
    """Max, Min, Sum and Massimo are people too, and SD is someone's initials."""
    word = label.strip().lower()
    return word.isalpha() and (len(word) <= 3 or word in ("massimo", "maximo", "máximo"))


class Tally:
    """The cells of one column."""

    def __init__(self, cells: Counter[str], missing: frozenset[int | float | str]) -> None:
        self.rows, self.missing = cells.total(), missing
        self.values: Counter[int | float | str] = Counter()
        for cell, count in cells.items():
            if not is_blank(cell):
                self.values[meaning(cell)] += count

    @cached_property
    def _summaries(self) -> list[dict[str, list[float | str]]]:
        """A spreadsheet takes the missing codes for numbers, and a statistics package does not."""
        answers = Counter({value: n for value, n in self.values.items() if value not in self.missing})
        return [_summaries(self.values, self.rows), _summaries(answers, self.rows)]

    def has(self, kind: str, cell: str) -> bool:
        """Whether the cell is that summary of the column, to as many decimals as it shows."""
        value, expected = meaning(cell), [each for found in self._summaries for each in found.get(kind, [])]
        if isinstance(value, str):
            return value in expected
        decimals = len(shown[1]) if (shown := re.search(r"[.,](\d+)", cell)) else 0
        return any(abs(value - e) <= 0.5 / 10**decimals + 1e-6 for e in expected if not isinstance(e, str))

    def is_past(self, kind: str, cell: str) -> bool:
        """Whether the cell is at or beyond that end of the column, as the scale's own bound would be."""
        value, ends = meaning(cell), self._summaries[-1].get(kind)
        if kind not in ("minimum", "maximum") or isinstance(value, str) or not ends:
            return False
        return value <= float(ends[0]) if kind == "minimum" else value >= float(ends[0])

    def could_be_answer(self, cell: str) -> bool:
        value, numbers = meaning(cell), [each for each in self.values if not isinstance(each, str)]
        if isinstance(value, int) and numbers:
            return min(numbers) <= value <= max(numbers)
        return value in self.values


def _summaries(values: Counter[int | float | str], rows: int) -> dict[str, list[float | str]]:
    given, most = values.total(), max(values.values(), default=0)
    found: dict[str, list[float | str]] = {
        "total": [given, rows],
        "count": [given, rows],
        "count of gaps": [rows - given],
        "mode": [value for value, count in values.items() if count == most],
    }
    if not (pairs := sorted((value, n) for value, n in values.items() if not isinstance(value, str))):
        return found
    numbers, counts = np.array(pairs, np.float64).T
    size, total = counts.sum(), numbers @ counts
    squares = (numbers - total / size) ** 2 @ counts
    variances = [squares / size, squares / max(size - 1, 1)]

    def quantile(share: float) -> float:
        below, part = divmod((size - 1) * share, 1)
        low, high = numbers[np.searchsorted(counts.cumsum(), [below, min(below + 1, size - 1)], "right")]
        return float(low + part * (high - low))

    return found | {
        "total": [total, given, rows],
        "mean": [total / size],
        "median": [quantile(0.5)],
        "quartile": [quantile(0.25), quantile(0.75)],
        "minimum": [numbers[0]],
        "maximum": [numbers[-1]],
        "range": [numbers[-1] - numbers[0]],
        "variance": [*variances],
        "standard deviation": [variance**0.5 for variance in variances],
    }
