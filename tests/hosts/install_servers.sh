#!/bin/sh
# Installs the third-party MCP servers that the end-to-end tests drive, into the git-ignored .servers/ folder.
# They get an environment of their own, because they need other versions of the MCP SDK than this package does.
set -eu
servers="$(cd "$(dirname "$0")/../.." && pwd)/.servers"
if [ ! -x "$servers/python/bin/mcp-server-time" ]; then
    "${PYTHON:-python3}" -m venv "$servers/python"
    "$servers/python/bin/pip" install --quiet mcp-server-git mcp-server-time
fi
if [ ! -x "$servers/node_modules/.bin/mcp-server-filesystem" ]; then
    npm install --silent --no-save --no-package-lock --prefix "$servers" @modelcontextprotocol/server-filesystem
fi
