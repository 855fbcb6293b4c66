"""Schemas: what many objects have in common, and one set of landmarks for them all.

objects → `members` → `links` (the engine's PAM, on a few pairs for each object) → `poses` (one orientation each, chosen
jointly) → `voting` (places carried over many paths) → `landmarks`, and `average`. `induction` runs the first steps,
`schema` holds the result, and `stored` saves it.
"""
