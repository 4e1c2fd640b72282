"""Documents in, feature vectors out: one block of columns for each kind of evidence."""
