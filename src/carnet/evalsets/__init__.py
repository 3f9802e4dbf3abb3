"""Model-labelled sets for measuring search, recall and the guard."""
