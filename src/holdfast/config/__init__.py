"""Settings, their precedence, and trust."""
