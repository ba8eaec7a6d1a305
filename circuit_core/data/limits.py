"""How large an input may be. Past these, it is refused before any heavy work."""

MAX_FILE_BYTES = 200_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 1000
MAX_CELLS = 10_000_000
MAX_PROMPT_CHARACTERS = 100_000
