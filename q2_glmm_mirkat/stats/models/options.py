"""The choices in a null model that depend on the method."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelOptions:
    # With L bounded the fit exists even for a trait that is constant within clusters, and
    # differences between clusters keep their weight in the test.
    ceiling: float = 2.0
    adjusts_for_time: bool = True
    adjusts_for_sampling: bool = True  # in a test of change: its schedule, and unknown depth
    reads_codes_as_groups: bool = True
    drops_early_censored: bool = True  # those who leave before the first event
    expected_information: bool = False  # in Laplace's determinant, as lme4 has it


AS_IN_R = ModelOptions(
    ceiling=1e3,
    adjusts_for_time=False,
    adjusts_for_sampling=False,
    reads_codes_as_groups=False,
    drops_early_censored=False,
    expected_information=True,
)
