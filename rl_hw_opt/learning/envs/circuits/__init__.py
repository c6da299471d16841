"""Environments whose agent edits an arithmetic circuit."""
