"""The pool of start states, best states and fronts that the runners of an experiment share."""
