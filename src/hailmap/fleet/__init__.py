"""What is known of the cabs right now."""
