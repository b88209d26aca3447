"""Reading solution, submission and roster files as people save them, and writing CSV."""
