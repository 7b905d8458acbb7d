"""Judging advice on days that the model has not seen."""
