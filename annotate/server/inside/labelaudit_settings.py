"""Django settings of the managed Label Studio. Runs in the server's environment, not in ours."""

import os
from importlib import import_module
from types import ModuleType


def _adopt(module: str) -> ModuleType:
    stock = import_module(module)
    globals().update({name: value for name, value in vars(stock).items() if name.isupper()})
    return stock


# The second import reads the settings made so far and pings Redis, so redirect the queues first.
_base = _adopt("core.settings.base")
for _queue in _base.RQ_QUEUES.values():
    _queue.clear()
    _queue.update(UNIX_SOCKET_PATH=f"{_base.BASE_DATA_DIR}/no-redis", DB=0)
_stock = _adopt("core.settings.label_studio")

# With SQLite's defaults, a write during another can be acknowledged and then rolled back.
_stock.DATABASES["default"]["OPTIONS"] = {
    "timeout": 60,
    "transaction_mode": "IMMEDIATE",
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
}

# The live pull asks for news every second, which would fill the log.
_stock.LOGGING["loggers"]["django.server"] = {"level": "WARNING"}

MIDDLEWARE = ["labelaudit_control.ControlKey", *_stock.MIDDLEWARE, "labelaudit_seal.Seal"]

# Browsers share cookies between the ports of one host, so two studies would log each other out.
SESSION_COOKIE_NAME = os.environ["LABELAUDIT_COOKIE"]
