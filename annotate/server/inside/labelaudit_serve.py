"""Migrate or serve the Label Studio data in the working folder. Runs in the server's environment.

`label-studio start` moves to another port when the chosen one is busy, which would break every
printed link, and it checks for migrations at each start. This serves the same application.
"""

import sys
import sysconfig
from importlib import import_module, metadata
from pathlib import Path


def main(command: str, host: str = "", port: str = "") -> None:
    sys.path.insert(0, str(Path(sysconfig.get_path("purelib"), "label_studio")))
    _stay_in_folder()
    application = import_module("django.core.wsgi").get_wsgi_application()
    if command == "migrate":
        import_module("django.core.management").call_command("migrate", verbosity=0)
        import_module("django.db").connections.close_all()
        return
    import_module("core.urls")  # Otherwise the first visitor waits for it.
    server = import_module("django.core.servers.basehttp")
    server.WSGIServer.request_queue_size = 128
    server.run(host, int(port), application, ipv6=":" in host, threading=True)


def _stay_in_folder() -> None:
    """For every page and export, Label Studio would change to its own folder and ask git there.

    The working folder is where the database is, and how a study knows its server.
    """
    known = dict.fromkeys(("version", "commit"), metadata.version("label-studio"))
    for name in ("core.version", "label_studio.core.version"):  # It imports itself under both.
        vars(import_module(name))["get_git_commit_info"] = lambda *_, **__: known


if __name__ == "__main__":
    main(*sys.argv[1:])
