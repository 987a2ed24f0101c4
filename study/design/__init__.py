"""The sample's design, free of any store: its cells, strata, allocation and roles."""
