"""The files on disk: snapshots, symbols, and running commands."""
