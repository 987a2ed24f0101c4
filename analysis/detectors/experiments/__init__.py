"""What each experiment found."""
