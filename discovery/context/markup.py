"""Our delimiters, and the escaping that keeps catalog text from imitating them."""

import json
import re
from typing import Any

OPEN_TURN, CLOSE_TURN = "<discovered>\n", "</discovered>\n"
OPEN_OVERVIEW, CLOSE_OVERVIEW = "<discoverable>\n", "</discoverable>\n"

# Only these tags are escaped, so that the HTML, XML and shell code in a skill arrives as it was written.
# A coding agent wraps the output of a hook in the last one.
_TAG_START = re.compile(r"<(?=[^\w<]*(?:discover(?:ed|able)|system-reminder))", re.IGNORECASE)


def plain(text: str) -> str:
    """`text`, unable to open or close one of our elements."""
    return _TAG_START.sub("&lt;", text) if "<" in text else text


def one_line(text: str) -> str:
    """`text` as part of a line, unable to start another."""
    return plain(" ".join(text.split()))


def clip(text: str, width: int) -> str:
    """At most `width` characters of a line, cut between words where it has any."""
    if len(text) <= width:
        return text
    space = text.rfind(" ", width // 2, width)
    return text[: space if space > 0 else width - 1] + "…"


def plain_json(value: Any) -> str:
    """Compact JSON on one line that holds none of our tags and still parses to `value`."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return _TAG_START.sub(r"\\u003c", text)


def quoted(text: str) -> str:
    """`text` as the value of an attribute."""
    return '"' + " ".join(text.split()).replace('"', "&quot;").replace("<", "&lt;").replace(">", "&gt;") + '"'


def open_entry(kind: str, **attributes: str | None) -> str:
    """The line that starts a capability's details."""
    written = "".join(f" {key}={quoted(value)}" for key, value in attributes.items() if value)
    return f"<discovered-{kind}{written}>\n"


def close_entry(kind: str) -> str:
    """The line that ends a capability's details."""
    return f"</discovered-{kind}>\n"
