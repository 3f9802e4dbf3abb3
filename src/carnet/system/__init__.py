"""The machine Carnet runs on: files, git, per-user folders and settings."""
