"""Typed events, their append-only store, and task state as a fold of them."""
