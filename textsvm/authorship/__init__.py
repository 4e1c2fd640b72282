"""Known and disputed texts in, attributions and their evidence out."""
