"""The model that users build, save, load and ask."""
