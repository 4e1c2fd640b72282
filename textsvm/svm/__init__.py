"""Matrices in, coefficients out. Nothing here knows of text, files or configs."""
