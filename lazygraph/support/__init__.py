"""Plumbing that every layer of both packages shares."""
