"""Files that have no grammar."""
