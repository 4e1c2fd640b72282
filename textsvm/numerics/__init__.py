"""What compiled loops stand on: their compiler, vector instructions and sparse layout."""
