"""From trips and searches to what the models learn from."""
