"""Turns a ranking into the text of a turn: token counts, tiers, packing and conversations."""
