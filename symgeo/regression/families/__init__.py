"""The sets of maps among which a regression chooses."""
