"""The cost and the centres after each step of a fit."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

MAX_CENTER_BYTES = 16 * 2**20  # a model keeps them, for its summary


@dataclass
class History:
    """Centres are kept for as many of the first steps as fit in `MAX_CENTER_BYTES`."""

    costs: list[float] = field(default_factory=list)
    centers: list[np.ndarray] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.costs)

    def record(self, centers: np.ndarray, cost: float) -> None:
        self.costs.append(cost)
        if len(self.costs) * centers.nbytes <= MAX_CENTER_BYTES:
            self.centers.append(centers)

    def correct_last(self, cost: float) -> None:
        """Replaces a running or upper-bound cost with the measured one."""
        if self.costs:
            self.costs[-1] = cost

    def forget_after(self, steps: int) -> None:
        del self.costs[steps:], self.centers[steps:]
