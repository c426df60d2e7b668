"""Projections and geodesics of orbits, on batches that are already checked."""
