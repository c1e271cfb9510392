"""The summaries of a column, such as its median, and whether a cell is one of them."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from personfit.reading.cells import is_blank, meaning
from personfit.reading.table import Cells, distinct


@dataclass
class Tally:
    """The cells of one column."""

    missing: frozenset[int | float | str]
    rows: int = 0
    values: Counter[int | float | str] = field(default_factory=Counter)

    def add(self, cells: Cells) -> None:
        texts, which = distinct(cells)
        self.rows += len(which)
        for text, count in zip(texts, np.bincount(which, minlength=len(texts)).tolist(), strict=True):
            if not is_blank(text):
                self.values[meaning(text)] += count

    def without(self, cells: list[str]) -> "Tally":
        return Tally(self.missing, self.rows - len(cells), self.values - Counter(map(meaning, cells)))

    def has(self, kind: str, cell: str) -> bool:
        """Whether the cell is that summary of the column, to as many decimals as it shows."""
        # A spreadsheet takes the missing codes for numbers, and a statistics package does not.
        answers = Counter({value: n for value, n in self.values.items() if value not in self.missing})
        expected = [each for of in (self.values, answers) for each in _summaries(of, self.rows).get(kind, [])]
        if isinstance(value := meaning(cell), str):
            return value in expected
        gaps = [value - each for each in expected if not isinstance(each, str)]
        if kind in ("minimum", "maximum"):  # Or the scale's own bound, which nobody need have reached.
            return any(gap <= 0 if kind == "minimum" else gap >= 0 for gap in gaps)
        decimals = len(shown[1]) if (shown := re.search(r"[.,](\d+)", cell)) else 0
        return any(abs(gap) <= 0.5 / 10**decimals + 1e-6 for gap in gaps)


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
