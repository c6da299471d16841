"""The agent factory, and the RLlib modules that it builds."""
