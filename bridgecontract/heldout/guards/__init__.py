"""Refusing rows that are not fresh, not independent, or not what they seem."""
