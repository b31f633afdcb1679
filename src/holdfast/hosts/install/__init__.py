"""Adds Holdfast to a host's settings and takes it out again, leaving every other byte as it was."""
