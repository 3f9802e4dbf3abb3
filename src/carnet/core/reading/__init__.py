"""Getting, listing and searching memories, and keeping their index filled."""
