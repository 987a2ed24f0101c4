"""A regular package, so that it goes before the `tests` that ppi-python installs."""
