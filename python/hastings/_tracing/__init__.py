"""Runs unmodified NumPy code on symbolic scalars."""
