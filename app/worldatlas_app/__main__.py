"""`python -m worldatlas_app`: serves the workspace in $WORLDATLAS_WORKSPACE on 127.0.0.1."""

import argparse
from pathlib import Path

from streamlit.web import cli

OPTIONS = {
    "server.address": "127.0.0.1",
    "server.showEmailPrompt": "false",
    "server.fileWatcherType": "none",
    "browser.serverAddress": "127.0.0.1",
    "browser.gatherUsageStats": "false",
    "client.toolbarMode": "minimal",
    "client.showErrorLinks": "false",
    "runner.magicEnabled": "false",
    "theme.baseFontSize": "15",
}
# Light and dark, as in the pages' style sheet. The browser chooses.
COLOURS = {
    "primaryColor": ("#2457c5", "#5b8def"),
    "backgroundColor": ("#ffffff", "#0f131a"),
    "secondaryBackgroundColor": ("#f3f5f9", "#1a202b"),
    "textColor": ("#17202e", "#e7ebf2"),
    "borderColor": ("#dfe4ec", "#2c3442"),
}
for name, (light, dark) in COLOURS.items():
    OPTIONS |= {f"theme.light.{name}": light, f"theme.dark.{name}": dark}
# Another site's page that points its own name at this machine gets no connection.
HOSTS = ("127.0.0.1", "localhost")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m worldatlas_app", description=__doc__)
    parser.add_argument("--port", type=int, default=8501)
    parser.add_argument("--headless", action="store_true", help="do not open a browser")
    arguments = parser.parse_args()
    options = OPTIONS | {"server.port": arguments.port, "server.headless": arguments.headless}
    cli.main(
        [
            "run",
            str(Path(__file__).with_name("main.py")),
            *(f"--{name}={value}" for name, value in options.items()),
            *(f"--server.allowedHosts={host}" for host in HOSTS),
        ]
    )


if __name__ == "__main__":
    main()
