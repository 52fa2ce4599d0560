"""Pictures of a fit, in the manner of scikit-learn's Display classes. They need matplotlib.

Each class is built by `from_estimator`, which takes a fitted estimator, a Pipeline that ends in
one, or a Model, and draws at once. The result holds the plotted data, `ax_` and `figure_`, and
`plot` draws it again. With several targets, `target` picks one by position or name. A class is
picked by its label.

X is what the estimator or the pipeline takes. Given X, a pipeline's effects are drawn along the
columns of X. Every other picture of a pipeline's inputs is of those that its last step gets.
"""

from ._calibration import CalibrationDisplay
from ._curve_effects import CurveEffectsDisplay
from ._curves import CurveDisplay, CurveSensitivityDisplay
from ._effects import EffectsDisplay, PairsDisplay
from ._errors import PredictionDisplay, ResidualDisplay
from ._importance import ImportanceDisplay, RelevanceDisplay
from ._structure import StructureDisplay

__all__ = [
    "CalibrationDisplay",
    "CurveDisplay",
    "CurveEffectsDisplay",
    "CurveSensitivityDisplay",
    "EffectsDisplay",
    "ImportanceDisplay",
    "PairsDisplay",
    "PredictionDisplay",
    "RelevanceDisplay",
    "ResidualDisplay",
    "StructureDisplay",
]
