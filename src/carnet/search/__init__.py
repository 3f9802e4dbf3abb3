"""Finding notes by words and by meaning, and knowing when to say nothing."""
