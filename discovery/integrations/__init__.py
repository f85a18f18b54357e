"""Translations between the engine and models, protocols, hosts and frameworks."""
