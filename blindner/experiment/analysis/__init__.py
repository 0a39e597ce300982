"""What a run reports beside its scores. None of it feeds a system."""
