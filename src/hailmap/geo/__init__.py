"""Places and clocks: distances, the grid, time zones and slots."""
