"""The one reader: bytes to text, text to cells, cells to counts, counts to a schema, and cells to values."""
