"""Picks the few skills and tools that an agent's turn needs, within a token budget."""
