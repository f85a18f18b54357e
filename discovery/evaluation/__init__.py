"""Measure retrieval on a catalog, and find what to improve in it."""

from discovery.evaluation.checks import compare, read_saved
from discovery.evaluation.page import html_page
from discovery.evaluation.report import Report, evaluate
from discovery.evaluation.trec import trec_files

__all__ = ["Report", "compare", "evaluate", "html_page", "read_saved", "trec_files"]
