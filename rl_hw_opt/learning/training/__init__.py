"""Experiment files, and running them under Ray Tune."""
