"""Deciding where each vacant cab goes."""
