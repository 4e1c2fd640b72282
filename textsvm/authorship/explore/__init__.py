"""A first look at a corpus: distances between texts, trees, a map, and Zeta."""
