"""The top eigenfunction of a Schrödinger operator 4Δ + V on a closed curve or surface."""
