"""The errors and warnings that this package raises."""

__all__ = [
    "ConvergenceWarning",
    "DataError",
    "ICSLError",
    "ICSLWarning",
    "KnowledgeError",
    "ModelFileError",
]


class ICSLError(ValueError):
    """Base of all our errors; raised itself for a setting or argument that cannot be used."""


class DataError(ICSLError):
    """The data cannot be read or fitted. The message says where, and what to do."""


class KnowledgeError(ICSLError):
    """The prior knowledge contradicts itself or names variables that the data lack."""


class ModelFileError(ICSLError):
    """A saved model is damaged, foreign, or from a newer release."""


class ICSLWarning(UserWarning):
    """The result needs a caveat."""


class ConvergenceWarning(ICSLWarning):
    """An iteration stopped before it reached its tolerance."""
