"""Label trees: linear SVMs for very many labels."""
