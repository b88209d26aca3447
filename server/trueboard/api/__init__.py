"""The HTTP application, and what the routes of every domain share."""
