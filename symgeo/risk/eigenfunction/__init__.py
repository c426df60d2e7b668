"""The top eigenfunction of 4Δ + V on a closed curve or surface, where V = ‖B‖² − ⅔·scal."""
