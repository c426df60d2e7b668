"""The map of least posterior risk (Butler and Levit, §3.2)."""
