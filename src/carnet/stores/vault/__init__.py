"""The vault store: one encrypted file that `tar` and `age` can open."""
