"""A randomised trial of the advice: its design, its log and its analysis."""
