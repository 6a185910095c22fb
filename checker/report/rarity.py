"""How rare something is, in words and as JSON."""

import math
from typing import Any

from poolcheck.report.trace import plural
from poolcheck.results import Rarity

SCHEDULER = (
    "The probability is for a scheduler that picks evenly, at every step, among the threads that "
    "can move. It describes that scheduler, not production traffic."
)
_READABLE = 10**7
_PRINTABLE = 10**4000
"""Python refuses to write or read much longer numbers."""


def format_rarity(rarity: Rarity) -> str:
    chance = f"probability {rarity.probability:.3g}"
    if rarity.fraction is not None and 1 < rarity.fraction.denominator < 10_000:
        chance += f" ({rarity.fraction})"
    elif 0 < rarity.probability < 0.1:
        odds = 1 / rarity.probability
        chance += f" (1 run in {odds:,.0f})" if odds < _READABLE else ""
    parts = [f"It needs {plural(rarity.preemptions, 'preemption')}", f"has {chance}"]
    if rarity.interleavings and rarity.share is not None:
        some, total = rarity.interleavings
        few = f"{some:,} of {plural(total, 'interleaving')}" if total < _READABLE else ""
        many = f"{100 * rarity.share:.3g}% of about 10^{round(math.log10(total))} interleavings"
        parts.append(f"occurs in {few or many}")
    return f"{', '.join(parts[:-1])} and {parts[-1]}. {rarity.note}".strip()


def rarity_json(rarity: Rarity) -> dict[str, Any]:
    some, total = rarity.interleavings or (0, 0)
    ratio = rarity.fraction
    return {
        "preemptions": rarity.preemptions,
        "probability": rarity.probability,
        "fraction": str(ratio) if ratio is not None and ratio.denominator < _PRINTABLE else None,
        "share": rarity.share,
        "interleavings": {"matching": some, "all": total} if 0 < total < _PRINTABLE else None,
    } | ({"rarity_note": rarity.note} if rarity.note else {})
