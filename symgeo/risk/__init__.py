"""Risk expansions, and their verification."""
