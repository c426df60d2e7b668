"""The map of least mean loss (Butler and Levit, §3.1)."""
