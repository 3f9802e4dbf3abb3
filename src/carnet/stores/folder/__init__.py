"""The folder store: plain Markdown files that people can read, edit and commit."""
