"""Files, tables and pictures, read as people save them and written atomically."""
