"""The backend protocol, the providers behind it, and the scripted model."""
