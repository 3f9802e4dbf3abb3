"""The queue of proposals, and a person's decisions on it."""
