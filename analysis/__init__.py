"""Estimates, tables, the report and the dashboard."""
