"""The operations that every door calls."""
