"""Source code through tree-sitter: its symbols, and tokens that no formatter changes."""
