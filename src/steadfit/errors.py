"""Every error and warning that steadfit raises on purpose."""


class SteadfitError(ValueError):
    """Base of steadfit's errors. The message names the cause and the remedy."""


class DataError(SteadfitError):
    """The data, or a file, cannot be used as it is."""


class OptionError(SteadfitError):
    """An argument has a value that is not allowed."""


class SteadfitWarning(UserWarning):
    """The fit was returned, with something that its user should know."""
