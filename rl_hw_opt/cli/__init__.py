"""The `rl-hw-opt` and `rllib` commands."""
