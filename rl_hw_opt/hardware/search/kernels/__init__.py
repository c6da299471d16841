"""The compiled code that builds, edits and times a circuit."""
