"""What a `discovery.yaml` says, and where one is looked for."""

from discovery.config.finding import load_config
from discovery.config.record import Config
from discovery.config.switches import refreshed

__all__ = ["Config", "load_config", "refreshed"]
