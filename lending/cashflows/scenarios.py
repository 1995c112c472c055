"""What a scenario does to a forecast. An investor's recession and a lender's own scenarios all go through `stress`."""

from typing import NamedTuple

import numpy as np

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.profile import Profile, Scenario


class Stress(NamedTuple):
    default_multipliers: Floats  # on the default hazard, by months from now: the next month is at index 1
    recovery_rate: float


def stress(scenario: Scenario, horizon: int, recovery_rate: float) -> Stress:
    """The multiplier holds for the scenario's months, and the change in recoveries for every default."""
    multipliers = np.where(np.arange(horizon + 1) <= scenario.months, scenario.default_multiplier, 1.0)
    return Stress(multipliers, min(max(recovery_rate + scenario.recovery_change, 0.0), 1.0))


def recession(profile: Profile) -> Scenario:
    """The profile's scenario of that name. The default is an assumption: few books span enough cycles to fit one."""
    return profile.scenarios.get("recession") or Scenario(default_multiplier=2, months=24)
