"""The annotation round: Label Studio, sheets and label files."""

import lazy_loader

# The names are those of __init__.pyi. Importing the package loads none of the web libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
