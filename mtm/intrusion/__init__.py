"""Intrusion tasks for a user's coders: their spreadsheet, the answer key, and the scores."""
