"""Tuning the witness on captioned photos."""
