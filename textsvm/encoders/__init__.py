"""Texts in, vectors of their meaning out, by a pretrained sentence encoder."""
