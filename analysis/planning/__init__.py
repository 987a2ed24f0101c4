"""`plan` and `simulate`: what a design would give, before anyone labels."""
