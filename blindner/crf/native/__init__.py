"""The numba trainer for CRFsuite's L2 objective."""
