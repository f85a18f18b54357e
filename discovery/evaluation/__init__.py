"""Measure retrieval on a catalog, and find what to improve in it."""
