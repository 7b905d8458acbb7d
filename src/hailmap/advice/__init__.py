"""The model that users load and ask, and its file."""
