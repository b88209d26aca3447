"""`trueboard.Holdout`: the server's track inside the caller's own process."""
