"""The errors that the library raises. Each message says what went wrong and what to do next."""


class DiscoveryError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(DiscoveryError, ValueError):
    """An argument, a config or a file has a bad value, or is past a stated limit."""


class SourceError(DiscoveryError, FileNotFoundError):
    """A source that the caller named is not there."""


class NotFoundError(DiscoveryError, LookupError):
    """No single capability, section or file that the caller may see has that name."""


class ModelError(DiscoveryError):
    """The encoder could not be loaded, or gave unusable vectors."""


class StorageError(DiscoveryError):
    """The user's own data could not be read or saved."""
