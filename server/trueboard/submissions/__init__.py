"""Submissions, and the release of their scores."""
