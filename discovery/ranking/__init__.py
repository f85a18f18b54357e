"""Scores a catalog against a request: signals, the graph, then confidence."""
