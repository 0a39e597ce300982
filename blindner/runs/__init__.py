"""What a run stores, and its folder."""
