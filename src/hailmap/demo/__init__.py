"""A generated city, for trying hailmap and for tests. It is no evidence of quality."""
