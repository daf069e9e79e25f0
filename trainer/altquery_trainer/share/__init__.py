"""What altquery hands to people and to other programs."""
