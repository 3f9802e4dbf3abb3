"""Memory for coding agents that a person can trust."""
