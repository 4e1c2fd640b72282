"""Counts in; weighted vectors, and the terms of each category, out."""
