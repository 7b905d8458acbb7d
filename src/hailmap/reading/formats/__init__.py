"""Finding files, opening each as a table, and writing tables."""
