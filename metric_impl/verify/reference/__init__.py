"""The networks' own research code, run from a folder that the user supplies, behind our interfaces.

Each pass names its builder here. `folder` holds the repositories under their own names.
"""

from collections.abc import Mapping
from pathlib import Path

from metric_impl.errors import SettingsError
from metric_impl.networks.interfaces import FlowNetwork, MaskTracker, PhyFpsNetwork, TrackNetwork
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.passes.motion.records import FlowParameters
from metric_impl.passes.phyfps.records import PhyFpsParameters
from metric_impl.passes.tracks.records import TrackParameters

Files = Mapping[str, Path]


def build_flow(parameters: FlowParameters, files: Files, device: str, folder: Path) -> FlowNetwork:
    from metric_impl.verify.reference.flow import ReferenceFlow

    if parameters.network != "sea_raft":
        raise SettingsError('DIS flow has no reference engine. Set flow.network = "sea_raft".')
    return ReferenceFlow(files["sea_raft"], parameters, device, folder)


def build_masks(parameters: MaskParameters, files: Files, device: str, folder: Path) -> MaskTracker:
    from metric_impl.verify.reference.masks import ReferenceMasks

    return ReferenceMasks(files[parameters.network], parameters, device, folder)


def build_tracks(parameters: TrackParameters, files: Files, device: str, folder: Path) -> TrackNetwork:
    from metric_impl.verify.reference.tracks import ReferenceTracks

    return ReferenceTracks(files["bootstapir"], files["track_autoencoder"], parameters, device, folder)


def build_phyfps(parameters: PhyFpsParameters, files: Files, device: str, folder: Path) -> PhyFpsNetwork:
    from metric_impl.verify.reference.phyfps import ReferencePhyFps

    return ReferencePhyFps(files["chronometer"], parameters, device, folder)
