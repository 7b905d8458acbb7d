"""The command line. It only translates: the library does the work."""
