"""Holdfast keeps a coding agent's state outside the prompt, and trusts only checks that it ran."""
