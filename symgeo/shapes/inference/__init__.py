"""Tests of hypotheses about mean shapes."""
