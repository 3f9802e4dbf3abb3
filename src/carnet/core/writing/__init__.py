"""The one write path, and the changes that are made to a single memory."""
