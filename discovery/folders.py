"""Where the package keeps what can be rebuilt, and what cannot."""

import os
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """The folder for exported models and indexes. Deleting it loses nothing."""
    return Path(os.environ.get("DISCOVERY_CACHE_DIR") or platformdirs.user_cache_dir("discovery"))


def data_dir() -> Path:
    """The folder for the user's own data, such as usage records."""
    return Path(os.environ.get("DISCOVERY_DATA_DIR") or platformdirs.user_data_dir("discovery"))
