"""Turns folders, files and Python objects into descriptors."""
