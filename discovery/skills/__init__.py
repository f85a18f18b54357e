"""SKILL.md: parsing, availability, the registry, prompts and the path gate."""
