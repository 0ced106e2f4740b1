"""What backs each direction, and the one rule that marks the edges."""
