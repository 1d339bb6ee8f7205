"""The networks' own research code, run from a folder that the user supplies, behind our interfaces."""

from collections.abc import Mapping
from pathlib import Path

from metric_impl.errors import SettingsError
from metric_impl.networks.interfaces import Network
from metric_impl.parameters import (
    FlowParameters,
    MaskParameters,
    NetworkParameters,
    PhyFpsParameters,
    TrackParameters,
)


def build(
    stage: str, parameters: NetworkParameters, files: Mapping[str, Path], device: str, folder: Path
) -> Network:
    """`files` maps checkpoint names to files; `folder` holds the repositories under their own names."""
    match stage, parameters:
        case "flow", FlowParameters(network="sea_raft"):
            from metric_impl.networks.reference.flow import ReferenceFlow

            return ReferenceFlow(files["sea_raft"], parameters, device, folder)
        case "masks", MaskParameters(network=checkpoint):
            from metric_impl.networks.reference.masks import ReferenceMasks

            return ReferenceMasks(files[checkpoint], parameters, device, folder)
        case "tracks", TrackParameters():
            from metric_impl.networks.reference.tracks import ReferenceTracks

            return ReferenceTracks(
                files["bootstapir"], files["track_autoencoder"], parameters, device, folder
            )
        case "phyfps", PhyFpsParameters():
            from metric_impl.networks.reference.phyfps import ReferencePhyFps

            return ReferencePhyFps(files["chronometer"], parameters, device, folder)
    raise SettingsError(f'This {stage} network has no reference engine. Set {stage}.engine = "worldatlas".')
