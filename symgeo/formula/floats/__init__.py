"""SymPy expressions on arrays of floats, with a running bound on the error of each item.

An enclosure over cells of no width would also give a bound, but at 5 to 15 times the cost of the
value. Most of a running bound is known before any item is seen, so it costs little.
"""
