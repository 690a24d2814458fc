"""A table's columns as features."""
