"""Exact models of an orbit at its base point, from which every closed form is derived."""
