"""Labels and scores in, measures out."""
