"""The catalogue of orbits, after §2.3 of Butler and Levit (2009). Each module is one family."""
