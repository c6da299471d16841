"""The search for smaller code, and the recipes that repeat it."""
