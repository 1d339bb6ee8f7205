from worldatlas_assets.cli.common import PortOption, WorkspaceOption, free_port, notes, workspace_root


def ui(workspace: WorkspaceOption = None, port: PortOption = None) -> None:
    """Start Dagster's webserver and daemon, on 127.0.0.1: lineage, runs, backfills."""
    root, port = workspace_root(workspace), free_port(port, 3000)
    from worldatlas_assets.orchestration.servers import serve

    notes.print(f"Starting Dagster at http://127.0.0.1:{port}/asset-groups (Ctrl-C stops it).")
    serve(root, port)
