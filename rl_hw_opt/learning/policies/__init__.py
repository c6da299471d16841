"""Policy networks, written once to run on torch in training and on NumPy everywhere else."""
