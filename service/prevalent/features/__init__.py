"""Texts, tables, counts and expression profiles to matrices."""
