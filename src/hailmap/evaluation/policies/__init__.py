"""The replay: three judges of whether a policy pays."""
