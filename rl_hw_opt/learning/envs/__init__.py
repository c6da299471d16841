"""Gymnasium environments, their rewards, episode wrappers and the benchmark cycler."""
