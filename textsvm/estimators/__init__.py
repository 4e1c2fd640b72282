"""Doors onto the pipeline and its solvers, in scikit-learn's conventions."""
