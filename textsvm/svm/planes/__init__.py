"""Separating planes on a few columns."""
