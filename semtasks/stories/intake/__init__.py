"""Which article is this? Then its boilerplate, and whether it is junk or a copy."""
