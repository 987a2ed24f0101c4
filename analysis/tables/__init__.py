"""The tables that the report, the dashboard and the API all show."""
