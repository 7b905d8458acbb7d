"""Building a model from a fleet's history."""
