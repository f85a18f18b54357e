from collections.abc import Mapping, Sequence
from typing import Any

History = Sequence[Mapping[str, Any]]
