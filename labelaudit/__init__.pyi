from .api import Tables, UserError, tables
from .arrays import stratified_estimate, stratified_sample
from .frames import estimate, sample

__all__ = [
    "Tables",
    "UserError",
    "estimate",
    "sample",
    "stratified_estimate",
    "stratified_sample",
    "tables",
]
