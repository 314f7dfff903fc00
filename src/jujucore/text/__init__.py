"""Text as bytes and back: encodings, line endings, diffs and splices. Nothing here does I/O."""
