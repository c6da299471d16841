"""`CircuitSearch-v0`, in which the agent is in charge of the search on cells."""
