"""Linear-chain inference and trainers. Everything here works on arrays, not on words."""
