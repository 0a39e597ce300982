"""What a corpus holds, and what in it would break blindness."""
