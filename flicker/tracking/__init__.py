"""Finds shots and tracks in rows of poses, and smooths the joints. It reads no pixels or files."""
