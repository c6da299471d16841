"""Methods against each other on one environment, at equal budgets."""
