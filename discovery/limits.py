"""The stated limits. Input past one of them is refused before any work is done on it."""

MAX_REQUEST_CHARACTERS = 8_000_000
MAX_CAPABILITIES = 500_000
MAX_SKILL_BYTES = 2_000_000
MAX_FILE_BYTES = 200_000_000
MAX_NESTING = 100
