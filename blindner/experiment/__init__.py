"""Which documents train, tune and test; tuning; scheduling; the run folder."""
