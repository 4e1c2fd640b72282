"""Solvers that find a weight for each column."""
