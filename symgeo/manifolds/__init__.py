"""Manifolds: their closed forms, and their numerical geometry."""
