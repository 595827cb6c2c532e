"""Tuning the mimic."""
