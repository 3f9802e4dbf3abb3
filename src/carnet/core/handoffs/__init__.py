"""Short-lived notes from one session to the next."""
