"""Which columns belong together as the items of a scale, and which only look like items."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from personfit.reading.ends import false_ends
from personfit.reading.names import fold
from personfit.reading.proposal.profiles import Profile
from personfit.reading.proposal.wording import order_labels
from personfit.reading.ranges import NO_ANSWER, rare_ends, stray_codes

FEWEST_ITEMS = 3
_AT_OCCASION = re.compile(
    r"(?i)(.*\d)[\W_]+(pre|post|base(?:line)?|bl|fu\d*|follow_?up\d*|(?:t|w|v|time|wave|visit|week)\d+)"
)


@dataclass
class Block:
    name: str
    members: list[Profile]
    reversed_copies: list[Profile] = field(default_factory=list)
    """The members of which the file also holds a reversed copy."""

    @property
    def names(self) -> list[str]:
        return [member.field.name for member in self.members]

    @property
    def is_text(self) -> bool:
        return any(member.kind == "labels" for member in self.members)

    @cached_property
    def strays(self) -> list[int]:
        """The codes that the reader would refuse as answers."""
        seen = {code for member in self.members for code in member.codes}
        apart = stray_codes(seen)
        columns = [member.numbers() for member in self.members]
        rare = rare_ends(
            seen.difference(apart), lambda code: (int((c == code).sum()) for c in columns), len(columns[0])
        )
        offered = {code for m in self.members for code in (*m.field.labels, *m.field.choices.values())}
        return sorted([*apart, *(code for code in rare if code not in offered)])

    @cached_property
    def false_ends(self) -> list[int]:
        """The common codes next to the scale that the reader would refuse as well."""
        if self.is_text or any(member.field.labels or member.field.choices for member in self.members):
            return []
        seen = {code for member in self.members for code in member.codes}.difference(self.strays)
        codes = [np.nan_to_num(member.numbers(), nan=NO_ANSWER) for member in self.members]
        return false_ends([own.clip(NO_ANSWER, 127).astype(np.int8) for own in codes], seen)


def find_blocks(profiles: list[Profile]) -> list[Block]:
    """In the file's order. Each column that is passed over gets its reason."""
    _pardon_numbered(profiles)
    _pardon_phrases(profiles)
    for profile in profiles:
        if profile.kind in ("number", "text"):
            profile.left_out = profile.left_out or "not a rating"
    copied = _mark_copies([profile for profile in profiles if not profile.left_out])
    families = defaultdict(list)
    for profile in profiles:
        if not profile.left_out:
            families[_family(profile)].append(profile)
    blocks, loose = [], []
    for name, members in families.items():
        # A shared prefix says less than numbering does.
        by_prefix = not any(
            re.search(r"[\d\[]", m.field.name) or m.field.block or m.field.choices for m in members
        )
        if name and len(members) >= FEWEST_ITEMS + by_prefix:
            blocks.append(Block(name, _alike(_without_totals(members))))
        else:
            loose += [member for member in members if member.kind != "empty"]
    runs = _runs(sorted(loose, key=lambda profile: profile.at))
    blocks = [block for block in blocks if _is_scale(block)]
    # A shared name is evidence of a scale. Beside such scales, mere neighbours must at least be readable.
    runs = [run for run in runs if not blocks or all(member.is_readable for member in run)]
    blocks += [block for run in runs if _is_scale(block := Block(run[0].field.name, run))]
    widest = max((_width(member) for block in blocks for member in block.members), default=0)
    blocks = [block for block in blocks if not _is_checklist(block, widest)]
    kept = {member.at for block in blocks for member in block.members}
    for profile in profiles:
        if profile.at not in kept:
            profile.left_out = profile.left_out or ("empty" if profile.kind == "empty" else "in no scale")
    for block in blocks:
        block.reversed_copies = [member for member in block.members if member.at in copied]
    return sorted(blocks, key=lambda block: block.members[0].at)


def _stem(profile: Profile) -> str:
    name = profile.heading
    if "[" in name:
        return name.partition("[")[0].strip()
    name, occasion = timed.groups() if (timed := _AT_OCCASION.fullmatch(name)) else (name, None)
    if numbered := re.fullmatch(r"(.{0,60}?)[\W_]{0,3}(\d+)[\W_]?[a-zA-Z]?", name):
        return (numbered[1] or "items") + (f"_{occasion}" if occasion else "")
    return name.partition("_")[0] if "_" in name and " " not in name else ""


def _family(profile: Profile) -> str:
    if profile.field.choices and profile.field.displays:  # LinkIds say nothing of scales.
        return "items"
    return profile.field.block or _stem(profile)


def _pardon_numbered(profiles: list[Profile]) -> None:
    """`score1` to `score9` are items after all, though `score` alone is a total."""
    numbered = [
        p for p in profiles if p.left_out in ("a total", "about the response") and p.field.name[-1].isdigit()
    ]
    sizes = Counter(_stem(profile) for profile in numbered)
    for profile in numbered:
        if sizes[_stem(profile)] >= FEWEST_ITEMS and not profile.field.not_an_item:
            profile.left_out = None


def _pardon_phrases(profiles: list[Profile]) -> None:
    """`Sex life` and `Time drags` are items after all, between items that are answered alike."""
    rated = [profile for profile in profiles if not profile.left_out and _width(profile) > 2]
    for before, after in pairwise(rated):
        run = profiles[before.at : after.at + 1]
        if all(" " in profile.heading and not profile.field.not_an_item for profile in run[1:-1]) and all(
            profile.kind == before.kind and _answers(profile) == _answers(before) for profile in run[1:]
        ):
            for profile in run:
                if profile.left_out not in ("a group", "the id"):
                    profile.left_out = None


def _answers(profile: Profile) -> object:
    return set(map(fold, profile.words)) if profile.kind == "labels" else _span(profile)


def _without_totals(members: list[Profile]) -> list[Profile]:
    """`phq_severity` rises with the sum of `phq_1` to `phq_9`, whatever it is called."""
    coded = [member for member in members if member.kind == "codes"]
    numbered = [member for member in coded if member.heading[-1:].isdigit()]
    if len(numbered) < FEWEST_ITEMS or len(numbered) == len(coded):
        return members
    total = np.sum([member.numbers() for member in numbered], axis=0)
    for member in coded:
        if not member.heading[-1:].isdigit() and len(member.codes) > 1:
            own = member.numbers()
            known = ~np.isnan(own + total)
            if known.sum() >= 20 and (np.diff(own[known][np.argsort(total[known])]) >= 0).all():
                member.left_out = "a total"
    return [member for member in members if not member.left_out]


def _mark_copies(profiles: list[Profile]) -> set[int]:
    """Leave out recoded copies, such as `Rop2` of `op2`, and return the positions of reversed originals."""
    originals: dict[bytes, Profile] = {}
    copied = set()
    for profile in profiles:
        if profile.kind != "codes" or len(profile.codes) < 2:
            continue
        codes = profile.numbers()
        for is_reversed, form in enumerate((codes - np.nanmin(codes), np.nanmax(codes) - codes)):
            pattern = np.nan_to_num(form, nan=-1).tobytes()
            original = originals.get(pattern) if is_reversed else originals.setdefault(pattern, profile)
            if original and original is not profile and _is_named_after(profile, original):
                profile.left_out = f"a {'reversed ' * is_reversed}copy of {original.field.name}"
                copied |= {original.at} if is_reversed else set()
    return copied


def _is_named_after(copy: Profile, original: Profile) -> bool:
    """Two items can agree by chance, in a small sample or where nearly everyone answers alike."""
    ours, theirs = fold(copy.field.name), fold(original.field.name)
    if theirs in ours and re.findall(r"\d+", ours) == re.findall(r"\d+", theirs):
        return True
    varied = copy.counts.total() - max(copy.counts.values())
    return varied >= 20 and _stem(copy) != _stem(original)


def _span(profile: Profile) -> tuple[int, int]:
    codes = profile.codes.difference(stray_codes(profile.codes))
    codes = (
        profile.codes if max(profile.codes, default=0) <= 6 and min(profile.codes, default=0) >= -3 else codes
    )
    return min(codes, default=0), max(codes, default=0)


def _width(profile: Profile) -> int:
    low, high = _span(profile)
    return len(profile.words) if profile.kind == "labels" else high - low + 1


def _alike(members: list[Profile]) -> list[Profile]:
    """The members of a family that are answered the way most are."""
    kind = Counter(member.kind for member in members if member.kind != "empty").most_common(1)
    members = [member for member in members if kind and member.kind in (kind[0][0], "empty")]
    answered = [member for member in members if member.kind != "empty"]
    if answered and kind[0][0] == "labels":
        shared = Counter(fold(word) for member in answered for word in member.words)
        varied = [member for member in answered if len(member.words) > 1]
        usual = {fold(word) for member in varied for word in member.words if shared[fold(word)] > 1}
        for member in answered if usual else ():
            if usual.isdisjoint(map(fold, member.words)) and not order_labels(member.words):
                member.left_out = "in no scale"
    if len(answered) > 4 and kind[0][0] == "codes":
        *_, second, widest = sorted(answered, key=lambda member: _span(member)[1])
        beyond = sum(
            n for value, n in widest.counts.items() if (widest.reading.get(value) or 0) > _span(second)[1]
        )
        if _span(widest)[1] > _span(second)[1] + 1 > 2 and beyond >= 10 and not widest.field.labels:
            widest.left_out = f"coded {_span(widest)[0]} to {_span(widest)[1]}, unlike its neighbours"
    return [member for member in members if not member.left_out]


def _runs(loose: list[Profile]) -> list[list[Profile]]:
    """Neighbours with unrelated names and the same answers."""
    runs = [[profile] for profile in loose[:1]]
    for before, profile in pairwise(loose):
        if profile.at == before.at + 1 and _same_answers(runs[-1], profile):
            runs[-1].append(profile)
        else:
            runs.append([profile])
    return runs


def _same_answers(run: list[Profile], profile: Profile) -> bool:
    if profile.kind != run[0].kind:
        return False
    if profile.kind == "labels":
        known = {fold(word) for member in run[-10:] for word in member.words}
        return sum(fold(word) in known for word in profile.words) >= len(profile.words) / 2
    if profile.field.labels or run[0].field.labels:
        return profile.field.labels == run[0].field.labels
    lows, highs = zip(*map(_span, run[-10:]), strict=True)
    low, high = _span(profile)
    return bool(abs(low - min(lows)) + abs(high - max(highs)) <= 1)


def _is_scale(block: Block) -> bool:
    answered = [member for member in block.members if member.kind != "empty"]
    if len(answered) < FEWEST_ITEMS:
        return False
    if block.is_text:
        words = Counter(fold(word) for member in answered for word in member.words)
        if all(len(member.words) == 1 for member in answered) and len(answered[0].which) > 10:
            return _leave_out(block, "a checkbox")
        return max(words.values()) > 1 or all(order_labels(member.words) for member in answered)
    codes = np.sort(np.column_stack([member.numbers() for member in answered]), axis=1)
    complete = codes[~np.isnan(codes).any(axis=1)]
    if len(complete) > 5 and (np.diff(complete, axis=1) > 0).all(axis=1).mean() > 0.9:
        return _leave_out(block, "a rank")
    return True


def _is_checklist(block: Block, widest: int) -> bool:
    """Beside rating scales, a few columns of two or three answers are mostly boxes to tick."""
    width = max(max(_width(member), len(member.field.labels)) for member in block.members)
    is_minor = len(block.members) < 6 or (block.is_text and width <= 2)
    return width <= 3 and width < widest and is_minor and not _leave_out(block, "a checklist")


def _leave_out(block: Block, reason: str) -> bool:
    for member in block.members:
        member.left_out = reason
    return False
