"""How much a style may hold. Each limit is far above what a voice needs, and bounds time and memory."""

MAX_BYTES = 20_000_000
MAX_ROWS = 100_000  # lines of a file, blank and repeated ones included
MAX_COLUMNS = 500
MAX_EXAMPLES = 10_000
MAX_EXAMPLE_CHARACTERS = 2_200  # the longest Instagram caption
MAX_PARAGRAPH_CHARACTERS = 200_000
MAX_SIDECAR_BYTES = 100_000  # for text; XMP has its own limit
MAX_CAPTION_CHARACTERS = 1_000  # a line of restyle's input
MAX_TERMS = 5_000  # things in a vocabulary
MAX_TERM_WORDS = 6
