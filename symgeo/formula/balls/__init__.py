"""SymPy expressions at one point in ball arithmetic (Arb), to any number of digits."""
