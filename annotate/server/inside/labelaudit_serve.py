"""Migrate or serve one Label Studio data folder. Runs in the server's environment.

`label-studio start` moves to another port when the chosen one is busy, which would break every
printed link, and it checks for migrations at each start. This serves the same application.
"""

import sys
import sysconfig
from importlib import import_module
from pathlib import Path


def main(command: str, _data_folder: str, host: str = "", port: str = "") -> None:
    """The folder comes from the environment; as an argument it marks whose process this is."""
    sys.path.insert(0, str(Path(sysconfig.get_path("purelib"), "label_studio")))
    application = import_module("django.core.wsgi").get_wsgi_application()
    if command == "migrate":
        import_module("django.core.management").call_command("migrate", verbosity=0)
        import_module("django.db").connections.close_all()
        return
    import_module("core.urls")  # Otherwise the first visitor waits for it.
    server = import_module("django.core.servers.basehttp")
    server.WSGIServer.request_queue_size = 128
    server.run(host, int(port), application, ipv6=":" in host, threading=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
