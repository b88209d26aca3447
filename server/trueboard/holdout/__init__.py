"""`trueboard.Holdout`: the server's board inside the caller's own process."""
