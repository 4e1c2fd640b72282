"""Solvers that find a coefficient for each support vector."""
