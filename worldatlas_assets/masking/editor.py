"""Serves the page on which a person mends masks. The page holds the draft; only saving writes."""

import base64
import io
import json
import secrets
import threading
from collections.abc import Sequence
from functools import lru_cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

import cv2
import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from metric_impl.errors import CannotRun, Failed, Unscored, explain, printable
from metric_impl.inputs.limits import MAX_INSTANCES
from metric_impl.networks.interfaces import Mask
from worldatlas_assets.catalog.masks import Prompt
from worldatlas_assets.masking.canvas import COLOURS, Canvas, Instance
from worldatlas_assets.masking.maker import Maker

MAX_REQUEST_BYTES = 2**28
_STATIC = {
    "": ("index.html", "text/html"),
    "editor.js": ("editor.js", "text/javascript"),
    "editor.css": ("editor.css", "text/css"),
}
_PNG_ADDRESS = "data:image/png;base64,"
# As a share of the long side. A region to remove is grown by this, or it would leave its outline behind.
_REMOVAL_MARGIN = 0.006


class Drawn(BaseModel):
    mask: str
    """The address of a PNG that is opaque where the instance is."""
    made_from: dict[str, Any] = {}


class Request(BaseModel):
    index: int = Field(0, ge=0)
    prompt: Prompt = Prompt()
    point: tuple[float, float] = (0, 0)
    removing: bool = False
    state: str = ""
    instances: list[Drawn] = Field([], max_length=MAX_INSTANCES)


class Editor:
    """One method for each thing that the page asks."""

    ACTIONS = ("list", "open", "prepare", "regions", "find", "save")

    def __init__(self, canvases: Sequence[Canvas], maker: Maker) -> None:
        self._canvases, self._maker = canvases, maker
        self._picture = lru_cache(1)(lambda index: canvases[index].picture())
        self._networks, self._saving = threading.Lock(), threading.Lock()

    def list(self, _: Request) -> dict[str, Any]:
        return {"colours": COLOURS, "canvases": [_listed(canvas) for canvas in self._canvases]}

    def open(self, request: Request) -> dict[str, Any]:
        canvas = self._canvases[request.index]
        return {
            "state": canvas.state(),
            "picture": _address(Image.fromarray(self._picture(request.index))),
            "subject": canvas.case.subject,
            "prompt": canvas.case.shown_prompt,
            "instances": [_drawn(instance) for instance in canvas.instances()],
        }

    def prepare(self, request: Request) -> dict[str, Any]:
        """Does the slow part of a click while the person is still looking."""
        with self._networks:
            self._maker.encode(self._picture(request.index))
        return {}

    def regions(self, request: Request) -> dict[str, Any]:
        with self._networks:
            regions = self._maker.regions(self._picture(request.index), *request.point)
        return {"regions": [_mask_address(_grown(each) if request.removing else each) for each in regions]}

    def find(self, request: Request) -> dict[str, Any]:
        with self._networks:
            instances = self._maker.instances(self._picture(request.index), request.prompt)
        return {"instances": [_drawn(instance) for instance in instances]}

    def save(self, request: Request) -> dict[str, Any]:
        canvas, size = self._canvases[request.index], self._picture(request.index).shape[1::-1]
        instances = [Instance(_mask(each.mask, size), each.made_from) for each in request.instances]
        with self._saving:
            if request.state != canvas.state():
                raise Failed(
                    "masks_changed", "These masks were changed elsewhere meanwhile. Reload the page."
                )
            canvas.save([each for each in instances if each.mask.any()], None, {})
            return {"state": canvas.state(), "listed": _listed(canvas)}


class Server(ThreadingHTTPServer):
    """On loopback, below a random path, so that neither another site nor another user can reach it."""

    def __init__(self, editor: Editor, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.editor, self.prefix = editor, f"/{secrets.token_urlsafe(12)}/"
        self.address = f"http://127.0.0.1:{self.server_port}{self.prefix}"


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        if (name := self._name()) not in _STATIC:
            return self._send(
                HTTPStatus.NOT_FOUND, "text/plain", b"Open the whole address that the command printed."
            )
        file, kind = _STATIC[name]
        return self._send(HTTPStatus.OK, kind, (files(__package__) / "static" / file).read_bytes())

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if (name := self._name()) not in Editor.ACTIONS:
            return self.send_error(HTTPStatus.NOT_FOUND)
        if not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
            return self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        status, answer = HTTPStatus.BAD_REQUEST, {}
        try:
            request = Request.model_validate_json(self.rfile.read(int(length)))
            status, answer = HTTPStatus.OK, getattr(self.server.editor, name)(request)
        except (Unscored, CannotRun, OSError, ValueError, IndexError) as error:
            answer = {
                "error": explain(error) if isinstance(error, ValidationError) else printable(str(error))
            }
        return self._send(status, "application/json", json.dumps(answer).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _name(self) -> str:
        prefix = self.server.prefix
        known = secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode())
        return self.path[len(prefix) :] if known else "/"

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header(
            "Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"
        )
        self.end_headers()
        self.wfile.write(content)


def _listed(canvas: Canvas) -> dict[str, Any]:
    return {
        "title": canvas.title,
        "suite": canvas.case.suite,
        "origin": canvas.held().origin,
        "count": len(canvas.held().files),
    }


def _drawn(instance: Instance) -> dict[str, Any]:
    return {"mask": _mask_address(instance.mask), "made_from": instance.made_from}


def _address(image: Image.Image, **options: Any) -> str:
    image.save(content := io.BytesIO(), "PNG", compress_level=1, **options)
    return _PNG_ADDRESS + base64.b64encode(content.getvalue()).decode()


def _mask_address(mask: Mask) -> str:
    return _address(Image.fromarray(mask), transparency=0)


def _mask(address: str, size: tuple[int, ...]) -> Mask:
    with Image.open(
        io.BytesIO(base64.b64decode(address.removeprefix(_PNG_ADDRESS))), formats=["PNG"]
    ) as image:
        if image.size != size:
            raise ValueError("The mask and the picture differ in size. Reload the page.")
        return np.asarray(image.convert("RGBA").getchannel("A")) > 127


def _grown(mask: Mask) -> Mask:
    side = 2 * round(_REMOVAL_MARGIN * max(mask.shape)) + 3
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((side, side), np.uint8)), bool)
