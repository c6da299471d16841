"""Spending a budget on annealing runs, along a whole front."""
