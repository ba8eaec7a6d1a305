"""Errors that a user can act on. The command line and the app show their message, without a traceback."""


class UserError(Exception):
    """Names a cause and what to do about it."""


class ConfigError(UserError):
    """A study's config cannot be used."""


class DataError(UserError):
    """Examples cannot be read or used."""


class ClusteringError(DataError, ValueError, TypeError):
    """Scores cannot be clustered as asked. scikit-learn's tools expect one of the two built-in errors."""


class ModelError(UserError):
    """A model cannot be loaded or computed correctly."""


class StoreError(UserError):
    """A run or the cache cannot be read or written."""
