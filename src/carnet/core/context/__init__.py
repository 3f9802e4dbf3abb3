"""What agents are given unasked: the brief, recall, rules and packs."""
