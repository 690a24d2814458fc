"""The table that the benchmark prints."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import geometric_mean

from benchmarks.suite import Outcome, Suite

_LAYOUT = "{:<20}{:<31}{:>8}{:>8}{:>8}{:>8}{:>11}{:>9}  {:<17} {}"
HEADER = _LAYOUT.format(
    "suite", "data", "ours s", "peer s", "ratio", "floor s", "cost", "of peer", "peer", ""
)
_ROUNDING = 1e-6  # of a cost, where both found the same clusters


@dataclass(frozen=True)
class Row:
    """`floor` is the time of one read of the data into Python, and `misses` the targets not met."""

    suite: str
    data: str
    ours: float | None = None
    peer: float | None = None
    ratio: float | None = None
    floor: float | None = None
    cost: float | None = None
    cost_ratio: float | None = None
    peer_name: str = ""
    note: str = ""
    misses: str = ""

    @classmethod
    def of(cls, suite: Suite, data: str, outcome: Outcome, floor: float | None = None) -> Row:
        ours, peer = outcome.ours, outcome.peer
        ratio = peer.seconds / ours.seconds if peer else None
        cost_ratio = ours.cost / peer.cost if peer and peer.cost and ours.cost is not None else None
        misses = [outcome.fault] if outcome.fault else []
        if ratio and suite.least and ratio < suite.least:
            misses.append(f"under {suite.least:g}x")
        if cost_ratio and cost_ratio > suite.cost + _ROUNDING:
            misses.append("cost too high")
        figures = (ours.seconds, peer.seconds if peer else None, ratio, floor, ours.cost, cost_ratio)
        return cls(suite.name, data, *figures, peer.name if peer else "", outcome.note, ", ".join(misses))

    def __str__(self) -> str:
        figures = (self.ours, self.peer, self.ratio, self.floor, self.cost, self.cost_ratio)
        forms = (
            "{:.3f}" if (self.ours or 0) < 1 else "{:.2f}",
            "{:.3g}",
            "{:.1f}x",
            "{:.2f}",
            "{:.4e}",
            "{:.5f}",
        )
        cells = [
            "" if value is None else form.format(value) for value, form in zip(figures, forms, strict=True)
        ]
        remark = f"{self.note} MISSED: {self.misses}" if self.misses else self.note
        return _LAYOUT.format(self.suite, self.data, *cells, self.peer_name, remark.strip()).rstrip()


def summary(rows: list[Row], suites: list[Suite]) -> str:
    ordered = sorted(rows, key=lambda row: row.ratio or float("inf"))
    lines = ["", "Worst ratio first", HEADER, *map(str, ordered), ""]
    for suite in suites:
        ratios = [row.ratio for row in rows if row.suite == suite.name and row.ratio]
        if ratios:
            mean, least = _beside(geometric_mean(ratios), suite.mean), _beside(min(ratios), suite.least)
            lines.append(f"{suite.name:<20}geometric mean {mean:<30}least {least}")
    return "\n".join(lines)


def _beside(ratio: float, target: float | None) -> str:
    return f"{ratio:.1f}x" + (f" ({'meets' if ratio >= target else 'MISSES'} {target:g}x)" if target else "")
