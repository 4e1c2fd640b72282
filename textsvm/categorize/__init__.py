"""A labelled corpus and settings in, a trained model out."""
