"""Changing an index: each module here changes the record, and has `deriving` bring the rest into step."""
