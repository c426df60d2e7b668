"""Batched matrices over ℝ, ℂ and ℍ, in float64 and in mpmath.

A batch is an array of shape (items, rows, columns). A quaternion is held as a complex 2×2
block, so products, adjoints and spectral functions need no third case. In mpmath the array
has dtype object, and its entries carry their own private context.
"""
