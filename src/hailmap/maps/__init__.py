"""The map: its layers, and its page."""
