"""Bytes on disk: the one way to write a file, and to decode one."""
