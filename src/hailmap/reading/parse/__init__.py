"""From the text of cells to numbers, times, positions and statuses."""
