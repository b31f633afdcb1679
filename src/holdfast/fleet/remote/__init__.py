"""Tasks on other machines. Temporal says whose turn it is; a git remote holds the rest, and has the last word."""
