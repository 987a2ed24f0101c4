"""The round in Label Studio: the form, each member's project, push and pull."""
