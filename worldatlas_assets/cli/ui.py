from contextlib import suppress

from worldatlas_assets.cli import options
from worldatlas_assets.cli.common import free_port, notes, plain, workspace_root


def ui(workspace: options.Workspace = None, port: options.Port = None) -> None:
    """Start Dagster's webserver and daemon, on 127.0.0.1: lineage, runs, backfills."""
    root, port = workspace_root(workspace), free_port(port, 3000)
    from worldatlas_assets.orchestration.servers import serve

    def say(line: str) -> None:
        # Under nohup the terminal may be gone.
        with suppress(OSError):
            notes.print(plain(line))

    say(f"Starting Dagster at http://127.0.0.1:{port}. Ctrl-C stops it, and the next start resumes its runs.")
    serve(root, port, say)
