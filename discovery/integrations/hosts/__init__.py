"""The coding agents that `discovery install` sets up."""
