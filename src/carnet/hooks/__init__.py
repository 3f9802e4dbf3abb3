"""The commands that agent clients run at each event of a session."""
