"""Rankings and labels in the formats that trec_eval reads."""

from urllib.parse import quote

from discovery.errors import InputError
from discovery.evaluation.metrics import DEPTH
from discovery.evaluation.report import OURS, Report


def trec_files(report: Report) -> dict[str, str]:
    """`qrels.txt` and a `SYSTEM.run` for each system, by file name, for the requests that need something.

    A score only gives the order: trec_eval sorts by it, and a ranking is not always in order of probability.
    """
    if not report.requests.get("need something"):
        raise InputError("TREC files need requests with `relevant` labels.")
    requests = [outcome.request for outcome in report.runs[OURS].outcomes]
    files = {"qrels.txt": "".join(f"{_word(r.id)} 0 {_word(id)} 1\n" for r in requests for id in r.relevant or ())}
    for system, run in report.runs.items():
        files[f"{system}.run"] = "".join(
            f"{_word(outcome.request.id)} Q0 {_word(id)} {rank} {DEPTH + 1 - rank} {system}\n"
            for outcome in run.outcomes
            if outcome.request.relevant
            for rank, id in enumerate(outcome.ranked, 1)
        )
    return files


def _word(id: str) -> str:
    """The columns are separated by spaces, which an id may hold."""
    return quote(id, safe=":/@{}")
