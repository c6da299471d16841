"""The ways in which a library's cells can build each kind of node."""
