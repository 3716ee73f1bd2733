"""Linear regression for heavy-tailed and corrupted data, with nothing to tune."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from steadfit.api import Result as Result
    from steadfit.api import fit as fit
    from steadfit.api import load as load
    from steadfit.errors import DataError as DataError
    from steadfit.errors import OptionError as OptionError
    from steadfit.errors import SteadfitError as SteadfitError
    from steadfit.errors import SteadfitWarning as SteadfitWarning
    from steadfit.estimators.location import robust_mean as robust_mean
    from steadfit.estimators.metric_mom import MetricMOMRegressor as MetricMOMRegressor
    from steadfit.estimators.mm import MMRegressor as MMRegressor
    from steadfit.estimators.scoring import robust_scorer as robust_scorer
    from steadfit.estimators.scoring import robust_squared_error as robust_squared_error
    from steadfit.estimators.spectral import SpectralRegressor as SpectralRegressor
    from steadfit.estimators.spectral_cv import SpectralRegressorCV as SpectralRegressorCV

# Each name is imported on first use, so that `import steadfit` does not pay for scikit-learn or pandas.
_HOMES = {
    "Result": "api",
    "fit": "api",
    "load": "api",
    "DataError": "errors",
    "OptionError": "errors",
    "SteadfitError": "errors",
    "SteadfitWarning": "errors",
    "MetricMOMRegressor": "estimators.metric_mom",
    "MMRegressor": "estimators.mm",
    "SpectralRegressor": "estimators.spectral",
    "SpectralRegressorCV": "estimators.spectral_cv",
    "robust_mean": "estimators.location",
    "robust_scorer": "estimators.scoring",
    "robust_squared_error": "estimators.scoring",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'steadfit' has no attribute {name!r}")
    return getattr(import_module(f"steadfit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
