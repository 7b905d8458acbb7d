"""The networks, their training, and the scorers built on them."""
