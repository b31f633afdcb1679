"""Failures and test counts, read from the formats of known tools."""
