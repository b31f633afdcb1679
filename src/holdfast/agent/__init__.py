"""The loop and its tools."""
