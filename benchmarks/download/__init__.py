"""Downloads the public sets from their upstream repositories, at pinned commits, and converts them."""
