"""Real models, through pydantic-ai. Slow to import: `select` loads it on demand, and its types stay in here."""
