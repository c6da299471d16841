"""Fronts of designs, the files that hold them, and reports."""
