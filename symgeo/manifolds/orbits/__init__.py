"""Orbits of compact groups: what follows from a family's group action and base point."""
