"""Teams, and the tokens of teams and of the host."""
