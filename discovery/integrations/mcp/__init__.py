"""The Model Context Protocol: a server for the catalog, and a gateway to other servers.

The hook reads `config` and `listings` on every prompt, so those two and this file never import the SDK.
"""
