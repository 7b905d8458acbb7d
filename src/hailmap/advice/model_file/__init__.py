"""The model file: its container, its manifest, and the migrations from earlier formats."""
