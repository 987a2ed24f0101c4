"""The command line that starts the dashboard, wherever labelaudit is installed."""

import socket
import sys
from pathlib import Path
from typing import Any

from study import Study, UserError

LOOPBACK = "127.0.0.1"
SCRIPT = Path(__file__).resolve().parents[2] / "streamlit_app.py"
SETTINGS: dict[str, Any] = {
    # Without an address, Streamlit listens everywhere and looks up the machine's public one.
    "server.address": LOOPBACK,
    "server.allowedHosts": [LOOPBACK, "localhost"],
    # Otherwise it asks for an email address, and updates files in the user's home folder.
    "server.headless": True,
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "minimal",
    "client.showErrorLinks": False,
    "theme.light.primaryColor": "#0072B2",
    "theme.dark.primaryColor": "#56B4E9",
}


def command_line(path: Path | None, port: int | None = None) -> list[str]:
    """Streamlit's command. Without a port, it takes the first free one from 8501."""
    if path is not None:
        Study.open(path).close()
    if port is not None:
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((LOOPBACK, port))
            except OSError as error:
                raise UserError(
                    f"Cannot serve on port {port}: {error.strerror}. Choose another with --port."
                ) from error
    flags = [
        f"--{name}={str(each).lower() if isinstance(each, bool) else each}"
        for name, value in (SETTINGS | ({"server.port": port} if port else {})).items()
        for each in (value if isinstance(value, list) else [value])
    ]
    # -P keeps the modules in the working folder from hiding those of a checkout.
    run = [sys.executable, "-P", "-m", "streamlit", "run", str(SCRIPT), *flags]
    return [*run, "--", str(path)] if path else run
