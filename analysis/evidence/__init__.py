"""What the tables are built from: the study as arrays, under the choices of its reader."""
