"""Tasks away from the user's checkout: in a worktree, in the background, on another machine."""
