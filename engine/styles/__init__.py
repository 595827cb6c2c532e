"""Styles: example files, saved profiles and the built-in ones. Nothing here imports torch."""
