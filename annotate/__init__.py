"""The annotation round: Label Studio, sheets and label files. docs/annotating.md shows its use."""

import lazy_loader

# The names are those of __init__.pyi. A report needs only the team, and none of the web libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
