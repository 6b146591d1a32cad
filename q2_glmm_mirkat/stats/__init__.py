"""The statistics, usable without QIIME 2. See docs/library.md."""

from .analysis import Analysis, analyze
from .association import association_test
from .changes.claims import change_test
from .changes.individuals import individual_metadata
from .changes.measuring import change_distance, change_distances, feature_changes
from .distances.samples import sample_distances
from .errors import InputError, TooLargeError, UntestableError
from .factorial import factorial_test
from .factorial_answers import FactorialAnalysis
from .power.planning import power_analysis
from .power.results import PowerAnalysis
from .results import AssociationResult
from .scanning import merge_scans, scan
from .simulation.community import Community
from .simulation.studies import SimulatedStudy, simulate

__all__ = [
    "Analysis",
    "AssociationResult",
    "Community",
    "FactorialAnalysis",
    "InputError",
    "PowerAnalysis",
    "SimulatedStudy",
    "TooLargeError",
    "UntestableError",
    "analyze",
    "association_test",
    "change_distance",
    "change_distances",
    "change_test",
    "factorial_test",
    "feature_changes",
    "individual_metadata",
    "merge_scans",
    "power_analysis",
    "sample_distances",
    "scan",
    "simulate",
]
