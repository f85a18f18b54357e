"""Fits the ranking weights on `dev` and `train`."""
