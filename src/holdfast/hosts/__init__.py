"""The doors into coding agents that Holdfast does not run itself: hooks, the installer and the MCP server."""
