"""The Schemas page: many objects mapped jointly, and one set of landmarks for them all."""
