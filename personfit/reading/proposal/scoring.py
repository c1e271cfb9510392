"""How the answers of a scale are to be scored: missing codes, the order of labels, and reversals."""

from collections import Counter
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from personfit.errors import listed
from personfit.reading.names import fold, quoted
from personfit.reading.proposal.blocks import Block
from personfit.reading.proposal.profiles import MOST_CATEGORIES, Profile
from personfit.reading.proposal.record import Proposal
from personfit.reading.proposal.wording import order_labels


def missing_codes(blocks: list[Block], proposal: Proposal) -> list[int | str]:
    strays = {code for block in blocks if not block.is_text for code in block.strays}
    answers = {
        code for block in blocks for member in block.members for code in member.codes - set(block.strays)
    }
    if codes := sorted(strays - answers):
        proposal.doubt(
            "missing", f"Proposed as meaning no answer, being rare or far from the scale: {listed(codes)}."
        )
    words = [text for block in blocks for member in block.members for text in member.non_answers.values()]
    return [*codes, *dict.fromkeys(words)]


def unrated_codes(blocks: list[Block], proposal: Proposal) -> list[int]:
    """The codes next to a scale that behave as no answer throughout every scale that holds them."""
    found = {code for block in blocks for code in block.false_ends}
    if found:
        proposal.doubt(
            "false_end",
            f"{listed(sorted(found))} may mean no answer, such as 'not applicable': those who give it answer "
            "the other items as everyone does. Check that it is in `missing`, or else within `range`.",
        )
    for block in blocks:
        holders = Counter(code for member in block.members for code in member.codes)
        # In a few items only, it may be the last choice of the longer questions in an exam.
        found -= holders.keys() - {
            code for code in block.false_ends if holders[code] > len(block.members) / 2
        }
    return sorted(found)


def kept_strays(blocks: list[Block], missing: list[int | str], proposal: Proposal) -> dict[str, list[int]]:
    """The ranges of items with an odd code that `missing` cannot hold, since it is another scale's answer."""
    ranges = {}
    for block in blocks:
        odd = set() if block.is_text else set(block.strays).difference(missing)
        usual = {code for member in block.members for code in member.codes}.difference(block.strays)
        for member in block.members:
            if own := odd & member.codes:
                ranges[member.field.name] = [min(usual | own), max(usual | own)]
    if ranges:
        proposal.doubt(
            "odd_code",
            f"An answer beyond the rest of the scale is kept in {listed(list(ranges))}. "
            "If it is a typing error or means no answer, empty those cells.",
        )
    return ranges


def label_orders(block: Block, proposal: Proposal) -> dict[str, list[str]]:
    names = block.names
    words = list({fold(word): word for member in block.members for word in member.words}.values())
    if order := order_labels(words):
        return dict.fromkeys(names, order)
    odd = _misspelt(block, words)
    if odd and (order := order_labels([word for word in words if word not in odd])):
        proposal.doubt(
            "misspelt",
            f"Probably mistyped: {listed([quoted(word) for word in odd])}. "
            "Correct the file, or count it as no answer.",
        )
        return dict.fromkeys(names, order)
    own = [order_labels(member.words) for member in block.members]
    if all(own):
        return {name: order for name, order in zip(names, own, strict=True) if order}
    proposal.doubt(
        "label_order", f"The order of the answers to {listed(names, 3)} is a guess from the data. Check it."
    )
    if len(words) > MOST_CATEGORIES:
        return {
            name: member.words for name, member in zip(names, block.members, strict=True) if member.words[1:]
        }
    return dict.fromkeys(names, _order_by_data(block, words)) if len(words) > 1 else {}


def _misspelt(block: Block, words: list[str]) -> list[str]:
    """The rare words that are nearly a common one."""
    counts: Counter[str] = Counter()
    for member in block.members:
        for value, count in member.counts.items():
            counts[fold(value)] += count
    common = [word for word, count in counts.items() if count >= 20]
    return [w for w in words if 0 < counts[fold(w)] <= 2 and get_close_matches(fold(w), common, 1, 0.75)]


def _positions(member: Profile, order: list[str]) -> NDArray[np.float64]:
    places = {fold(label): at for at, label in enumerate(order)}
    said = member.field.displays
    return member.numbers({value: places.get(fold(said.get(value, value))) for value in member.counts})


def _order_by_data(block: Block, words: list[str]) -> list[str]:
    """Neighbouring answers are given by the same people: the first axis of a correspondence analysis."""
    places = np.column_stack([_positions(member, words) for member in block.members])
    counts = np.column_stack([(places == at).sum(axis=1) for at in range(len(words))])
    counts = counts[counts.any(axis=1)]
    scale = np.sqrt(np.maximum(counts.sum(axis=0), 1))
    scaled = counts / np.sqrt(counts.sum(axis=1, keepdims=True)) / scale
    axis = np.linalg.eigh(scaled.T @ scaled)[1][:, -2] / scale
    return [words[at] for at in np.argsort(axis)]


def reversed_items(block: Block, labels: dict[str, list[str]], proposal: Proposal) -> list[str]:
    """The items with a reversed copy, or else those that clearly run against most of their scale."""
    if block.reversed_copies:
        return [member.field.name for member in block.reversed_copies]
    members = block.members
    codes = np.column_stack(
        [_positions(m, labels[m.field.name]) if m.field.name in labels else m.numbers() for m in members]
    )
    given = ~np.isnan(codes) & ~np.isin(codes, [] if block.is_text else block.strays + block.false_ends)
    people = int(given.any(axis=1).sum())
    codes = np.where(given, codes, 0)
    if (
        people < 50 or len(members) > 300 or codes.max() - codes.min() < 2
    ):  # Right and wrong never turn round.
        return []
    centred = (codes - codes.sum(axis=0) / np.maximum(given.sum(axis=0), 1)) * given
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    correlations = centred.T @ centred
    strengths, axes = np.linalg.eigh(correlations)
    if strengths[-1] < max(1.5 * strengths[-2], 0.15 * len(members)):
        proposal.doubt(
            "several_traits",
            f"{listed(block.names, 3)} seem to measure more than one thing. "
            "If the questionnaire has subscales, give each a scale of its own.",
        )
        return []
    loadings = axes[:, -1] * (np.sign(np.sign(axes[:, -1]).sum()) or np.sign(axes[0, -1]))
    with_rest = (correlations - np.diag(correlations.diagonal())) @ loadings / np.sqrt(strengths[-1])
    return [m.field.name for m, r in zip(members, with_rest, strict=True) if r < -max(0.1, 2.5 / people**0.5)]
