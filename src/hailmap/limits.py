"""The most that hailmap takes in. Each is far above what fleets bring."""

LINE_BYTES = 2**20
COLUMNS = 2000
FILE_ROWS = 4_000_000_000
PACKING, FREELY_UNPACKED_BYTES = 200, 2**26
"""An archive may unpack to this many times its size, or to this many bytes if that is more."""
NESTING = 3
WHOLE_BYTES = 2**30
"""Of a file that must be read whole: a workbook, JSON, GPX, or Parquet inside an archive."""
SHEET_CELLS = 100_000_000
AREAS = 150_000
QUERIES, ANSWERS = 5_000_000, 25_000_000
"""In one file or frame. Answers are queries times `top`."""
TABLE_CELLS = 1_000_000_000
CONTEXT_CELLS = 5_000_000
