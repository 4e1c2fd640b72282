"""Scripts that show textsvm at work. The benchmarks import them."""
