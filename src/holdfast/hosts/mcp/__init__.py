"""The MCP servers: one for an agent in a workspace, and one for a team's shared memory."""
