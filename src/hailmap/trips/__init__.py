"""From rows to trips and searches."""
