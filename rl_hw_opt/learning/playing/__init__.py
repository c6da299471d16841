"""Playing episodes in one process: the players, the searches, and recordings of their play."""
