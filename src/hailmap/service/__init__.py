"""The HTTP service and the map. They only translate: the library does the work."""
