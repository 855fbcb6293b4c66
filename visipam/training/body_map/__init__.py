"""Trains the body map: `animals` → `snapshots` → `fit`. It sees no photo, and no pair of objects."""
