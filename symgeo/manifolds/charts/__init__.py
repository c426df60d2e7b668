"""Manifolds that are given on a box of coordinates, by an embedding or by a metric."""
