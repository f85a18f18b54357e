"""Picks the few skills and tools that an agent's turn needs, within a token budget."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from discovery.capability import CapabilityDescriptor, Hit
    from discovery.config import Config, load_config
    from discovery.context.conversation import Conversation
    from discovery.context.result import Result
    from discovery.engine import Engine, discover
    from discovery.errors import DiscoveryError
    from discovery.index.model import Encoder
    from discovery.skills.availability import Environment
    from discovery.skills.gate import PathGate
    from discovery.skills.registry import SkillRegistry
    from discovery.sources.roots import Root

__all__ = [
    "CapabilityDescriptor",
    "Config",
    "Conversation",
    "DiscoveryError",
    "Encoder",
    "Engine",
    "Environment",
    "Hit",
    "PathGate",
    "Result",
    "Root",
    "SkillRegistry",
    "discover",
    "load_config",
]

_MODULES = {
    "CapabilityDescriptor": "capability",
    "Config": "config",
    "Conversation": "context.conversation",
    "DiscoveryError": "errors",
    "Encoder": "index.model",
    "Engine": "engine",
    "Environment": "skills.availability",
    "Hit": "capability",
    "PathGate": "skills.gate",
    "Result": "context.result",
    "Root": "sources.roots",
    "SkillRegistry": "skills.registry",
    "discover": "engine",
    "load_config": "config",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import on first use, so that a command or a hook pays only for what it needs."""
        if name not in _MODULES:
            raise AttributeError(f"module 'discovery' has no attribute {name!r}")
        return getattr(importlib.import_module(f"discovery.{_MODULES[name]}"), name)
