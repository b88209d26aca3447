"""A host's tables: what becomes of each row, what may be published, and what earlier competitions did with them."""
