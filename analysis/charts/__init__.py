"""Altair charts of the tables' rows, shared by the HTML report and the dashboard."""
