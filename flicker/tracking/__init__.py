"""Rows of poses to shots, tracks and smooth joints.

It reads no pixels and no files.
"""
