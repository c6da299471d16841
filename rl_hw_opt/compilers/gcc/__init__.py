"""Driving GCC, one function at a time."""
