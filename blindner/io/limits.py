"""Limits on input, far above what real corpora need. Beyond them a file is refused at once."""

# In characters. JSON Lines and raw text hold a whole document on a line.
MAX_LINE_LENGTH = 20_000_000

# In bytes, after decompression, for a file that has to be read whole.
MAX_FILE_SIZE = 500_000_000

# Compressed data may grow by this factor, which is checked once it has given FREE_EXPANSION bytes.
# Text grows about 4 times and the most repetitive column files about 30 times.
MAX_EXPANSION = 200
FREE_EXPANSION = 10_000_000
EXPANDS = f"It expands to over {MAX_EXPANSION} times its size, the limit."

# Decoding costs the square of the label count. More types than this mean a misread column.
MAX_ENTITY_TYPES = 300

MAX_COLUMNS = 200

# A longer sentence gets a note, as its file has probably lost its blank lines.
LONG_SENTENCE = 1_000

# Text that is only to be tagged is cut at these lengths, in tokens, to keep memory bounded.
MAX_STREAMED_SENTENCE = 10_000
MAX_STREAMED_DOCUMENT = 100_000


def most_expanded(compressed_size: int) -> int:
    return max(FREE_EXPANSION, MAX_EXPANSION * compressed_size)
