"""The exact tensors of a chart, and the checks of its expressions."""
