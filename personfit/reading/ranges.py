"""The range of each item's codes, and the codes that cannot belong to it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from personfit.errors import Refusal, listed
from personfit.limits import Limits
from personfit.reading.cells import NON_ANSWER, Rule, meaning
from personfit.reading.ends import false_ends
from personfit.reading.names import quoted
from personfit.reading.options import LARGEST_CODE
from personfit.reading.selection import Item
from personfit.records import Note

Span = tuple[int, int]
NO_ANSWER = -128
"""Among codes as the file has them, where -1 may be an answer."""
WELL_USED = 30
"""So many answers in an end category, and none beyond it, say that the item ends there."""
RARER = 50
"""The end of a rating scale is not chosen this many times less often than the category beside it."""


def stray_codes(seen: Collection[int]) -> list[int]:
    """Codes that stand apart from a rating scale, as 7, 9, 99 and -9 do from 0 to 3."""
    codes = sorted(code for code in seen if abs(code) <= LARGEST_CODE)
    steps = {b - a for a, b in pairwise(codes)}
    if len(codes) > 2 and len(steps) == 1 and 1 < min(steps) <= 5:
        kept = codes
    else:
        kept = [code for code in codes if code >= 0][:1] or codes[-1:]
        for code in codes[codes.index(kept[0]) + 1 :] if kept else []:
            # One unused category may lie within a scale, but not just below the usual missing codes.
            if code - kept[-1] <= (2 if code < 7 or code + 1 in seen or code > 9 else 1):
                kept.append(code)
        negative = [code for code in codes if code < 0 and code not in kept]
        if kept and (kept[0] <= 1 or len(kept) == 1):
            if -kept[-1] in negative:  # Bipolar, as -2 to 2.
                kept += [code for code in negative if code >= -kept[-1] - (code + 1 in seen)]
            elif {-1, -2} <= set(negative) and kept[0] == 0:
                kept += [code for code in negative if all(above in seen for above in range(code, 0))]
    return sorted(set(seen) - set(kept))


def rare_ends(seen: Collection[int], counts: Callable[[int], Iterable[int]], respondents: int) -> list[int]:
    """Codes just past a scale that hardly anyone has, as a few 0s or 6s beside a well-used 1 to 5.

    `counts` says how often each item of the scale holds a code.
    """

    def is_rare(code: int) -> bool:
        return all(count <= max(2, respondents / RARER) for count in counts(code))

    found: list[int] = []
    for inwards in (sorted(seen), sorted(seen, reverse=True)):
        for depth in (1, 2):
            beyond, rest = inwards[:depth], inwards[depth:]
            if len(rest) < 2 or not is_rare(beyond[-1]):
                break
            if sum(sum(counts(code)) for code in beyond) * RARER <= sum(counts(rest[0])):
                found += beyond
                break
    return sorted(found)


def item_ranges(items: Sequence[Item], codes: NDArray[Any], limits: Limits, notes: list[Note]) -> list[Span]:
    """From the spec, else from labels, else the span seen among the items that share a rating scale."""
    spans = {j: span for j, item in enumerate(items) if (span := _stated(item.rule, limits))}
    for j, span in spans.items():
        check_range(items[j].rule, span, codes[j])
    pools = defaultdict(list)
    for j, item in enumerate(items):
        if j not in spans:
            pools[item.scale, item.rule.key is None].append(j)
    _refuse_strays([[items[j].rule for j in pool] for pool in pools.values()], items, codes, limits)
    for (scale, rated), pool in pools.items():
        if rated:
            _refuse_false_ends(pool, items, codes)
            spans |= _shared(scale, {j: items[j].rule for j in pool}, codes, notes)
    return [(0, 1) if item.rule.key is not None else spans[j] for j, item in enumerate(items)]


def check_range(rule: Rule, span: Span, codes: NDArray[Any]) -> None:
    if outside := sorted(code for code in rule.seen if not span[0] <= code <= span[1]):
        raise rule.out_of_range(outside[0], span, _place(rule, outside[0], codes))


def _place(rule: Rule, code: int, codes: NDArray[Any]) -> str:
    return "A row" if rule.key is not None else f"Row {np.argmax(codes == min(max(code, -127), 127)) + 1}"


def _stated(rule: Rule, limits: Limits) -> Span | None:
    name = quoted(rule.name)
    if rule.met_label:
        span = rule.first, rule.first + len(rule.labels) - 1
        if rule.span and rule.span != span:
            raise Refusal(
                "labels_unlike_range",
                f"{name} has {len(rule.labels)} `labels`, but its `range` is {list(rule.span)}. "
                "Give one label for each code.",
            )
        if rule.met_number and not rule.span:
            raise Refusal(
                "mixed_answers",
                f"Column {name} holds both labels and numbers, such as {quoted(rule.met_number)}. "
                "Give `range` to say which numbers the labels stand for, or add the number to `missing`.",
            )
        return span
    if rule.span:
        return rule.span
    labels = rule.field.labels
    if odd := [code for code in sorted(rule.seen) if NON_ANSWER.search(labels.get(code, ""))]:
        raise Refusal(
            "undeclared_codes",
            f"In column {name}, {listed([f'{code} means {quoted(labels[code])}' for code in odd])}. "
            "Add it to `missing` if it is no answer, or give `range` if it is a rating.",
            codes=odd,
        )
    offered = answer_labels(rule).keys() | set(rule.field.choices.values()) - labels.keys()
    if len(offered) < 2 or (stray_codes(offered) and not rule.field.displays and len(offered) > 2):
        return None
    low, high = min(offered), max(offered)
    fits = all(low <= code <= high for code in rule.seen) and (len(offered) > 2 or high - low < 7)
    return (
        (low, high) if fits and high - low < limits.categories and max(-low, high) <= LARGEST_CODE else None
    )


def answer_labels(rule: Rule) -> dict[int, str]:
    """The file's value labels, less those of codes that mean no answer."""
    return {
        code: label
        for code, label in rule.field.labels.items()
        if rule.missing.isdisjoint((code, meaning(label)))
        and not NON_ANSWER.search(label)
        and not any(low <= code <= high for low, high in rule.field.missing)
    }


def too_many_categories(rule: Rule, limits: Limits) -> Refusal:
    return Refusal(
        "too_many_categories",
        f"Column {quoted(rule.name)} holds values from {min(rule.seen)} to {max(rule.seen)}, but an item "
        f"has at most {limits.categories} categories. Leave it out, or group its values into a few.",
    )


def _refuse_strays(
    pools: list[list[Rule]], items: Sequence[Item], codes: NDArray[Any], limits: Limits
) -> None:
    rows = {id(item.rule): row for item, row in zip(items, codes, strict=True)}
    found: list[tuple[Rule, list[int]]] = []
    for rules in pools:
        strays = set(stray_codes({code for rule in rules for code in rule.seen}))
        if codes.shape[1] < WELL_USED:  # So few people leave gaps in any scale.
            strays -= set(range(7))
        rated = [rule for rule in rules if rule.key is None]
        strays |= _rare_in(rated, [rows[id(rule)] for rule in rated], strays)
        for rule in rules:
            own = strays & rule.seen or _own_strays(rule, rows[id(rule)])
            kept = rule.seen - own
            if len(own) > 6 or (kept and max(kept) - min(kept) >= limits.categories):
                raise too_many_categories(rule, limits)
            if own:
                found.append((rule, sorted(own)))
    if found:
        every = sorted({code for _, own in found for code in own})
        rule, (code, *_) = found[0]
        elsewhere = _is_used_elsewhere(every, [rule for rule, _ in found], items)
        remedy = "empty those cells, as other items use the code" if elsewhere else "add them to `missing`"
        raise Refusal(
            "undeclared_codes",
            f"The code(s) {listed(every)} stand apart from the other answers in "
            f"{listed([quoted(rule.name) for rule, _ in found], 5)} "
            f"({_place(rule, code, rows[id(rule)])} of the first holds {code}). "
            f"If they mean no answer, {remedy}; if they are answers, give `range`; "
            "if they are typing errors or totals, correct the file.",
            codes=every,
        )


def _refuse_false_ends(pool: list[int], items: Sequence[Item], codes: NDArray[Any]) -> None:
    rules = [items[j].rule for j in pool]
    if found := false_ends([codes[j] for j in pool], {code for rule in rules for code in rule.seen}):
        names = listed([quoted(rule.name) for rule in rules if rule.seen & set(found)], 5)
        remedy = "add them to `missing`"
        if _is_used_elsewhere(found, rules, items):
            remedy += ", or empty those cells if they are answers to the other items that hold them"
        raise Refusal(
            "undeclared_codes",
            f"The code(s) {listed(found)} in {names} do not behave as the end of the scale: those who give "
            "them answer the other items as everyone does. "
            f"If they mean no answer, such as 'not applicable', {remedy}; if they are answers, give `range`, "
            "or `key` for the choices of an exam.",
            codes=found,
        )


def _is_used_elsewhere(found: list[int], culprits: list[Rule], items: Sequence[Item]) -> bool:
    """`missing` holds for every item, so it would also erase the same code where it is an answer."""
    own = set(culprits)
    return any(item.rule not in own and item.rule.seen & set(found) for item in items)


def _rare_in(rules: list[Rule], rows: list[NDArray[Any]], strays: set[int]) -> set[int]:
    def counts(code: int) -> Iterable[int]:
        return (_count(row, code) for rule, row in zip(rules, rows, strict=True) if code in rule.seen)

    seen = {code for rule in rules for code in rule.seen} - strays
    return set(rare_ends(seen, counts, len(rows[0]))) if rows else set()


def _own_strays(rule: Rule, codes: NDArray[Any]) -> set[int]:
    """A 9 among one item's 0 to 3 is stray even beside an item that runs to 10."""
    strays = {code for code in stray_codes(rule.seen) if code >= 7}
    top = max(rule.seen - strays, default=0)
    is_apart = strays and rule.key is None and min(strays) - top > 3 and _count(codes, top) >= WELL_USED
    return strays if is_apart else set()


def _count(codes: NDArray[Any], code: int) -> int:
    return int(np.count_nonzero(codes == code))


def _shared(scale: str, rules: dict[int, Rule], codes: NDArray[Any], notes: list[Note]) -> dict[int, Span]:
    own = {j: (min(rule.seen), max(rule.seen)) for j, rule in rules.items() if rule.seen}
    pairs = [j for j, span in own.items() if span in ((0, 1), (1, 2))]

    def is_binary(j: int) -> bool:
        rarer = min(_count(codes[j], code) for code in own[j]) if len(pairs) < len(own) / 3 else WELL_USED
        return rarer >= min(10, codes.shape[1] / 5)

    spans = {j: own[j] for j in pairs if is_binary(j)}
    graded = [span for j, span in own.items() if j not in spans and span[0] < span[1]]
    peers = graded or list(spans.values()) or list(own.values()) or [(0, 1)]
    # One item alone does not stretch the range of many: a single mistyped 6 would shift every reversal.
    low, high = (
        _reached([sign * span[end] for span in peers], codes.shape[1]) * sign
        for end, sign in ((0, -1), (1, 1))
    )
    high = max(high, low + 1)
    for j in rules.keys() - spans.keys():
        least, most = own.get(j, (low, high))
        ends_early = least < most < high - 1 and _count(codes[j], most) >= max(WELL_USED, codes.shape[1] / 10)
        spans[j] = min(least, low), most if ends_early else max(most, high)
    usual = Counter(spans.values()).most_common(1)[0][0]
    if unlike := [f"{rules[j].name} ({a} to {b})" for j, (a, b) in sorted(spans.items()) if (a, b) != usual]:
        message = f"Most items of {scale} run from {usual[0]} to {usual[1]}, unlike {listed(unlike)}."
        notes.append(Note(code="mixed_ranges", message=f"{message} Give `range` if that is wrong."))
    return spans


def _reached(ends: list[int], respondents: int) -> int:
    return sorted(ends)[-2 if len(ends) > 4 and respondents >= 100 else -1]
