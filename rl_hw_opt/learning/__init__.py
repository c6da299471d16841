"""Environments, agents and training on Ray RLlib."""
