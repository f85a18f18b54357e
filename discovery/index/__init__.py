"""The encoder, the vectors, BM25, the links, and their files on disk."""
