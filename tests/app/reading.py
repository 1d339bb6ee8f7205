"""Runs a page's script without a browser, and reads the HTML that it puts out."""

import html
import os
import re
from unittest.mock import patch
from urllib.parse import parse_qsl, urlsplit

from streamlit.testing.v1 import AppTest

SCRIPT = """
import streamlit as st
from worldatlas_app.views import {0}
st.session_state.shown = {{}}
{0}.show()
"""


def text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


class View:
    def __init__(self, workspace, name, **parameters):
        app = AppTest.from_string(SCRIPT.format(name), default_timeout=90)
        app.query_params.update(parameters)
        with patch.dict(os.environ, WORLDATLAS_WORKSPACE=str(workspace)):
            app.run()
        assert not app.exception, app.exception[0].stack_trace
        self.app, self.html = app, "".join(element.proto.body for element in app.get("html"))
        self.text = text(self.html)

    def table(self, header):
        """The rows of the first table that has a header with this start, each by header."""
        for table in re.findall(r"<table.*?</table>", self.html, re.DOTALL):
            lines = re.findall(r"<tr>(.*?)</tr>", table, re.DOTALL)
            headers, *rows = (
                [text(cell) for cell in re.findall(r"<t[hd] .*?</t[hd]>", line)] for line in lines
            )
            if any(each.startswith(header) for each in headers):
                return [dict(zip(headers, row, strict=True)) for row in rows]
        raise AssertionError(f"No table has the header {header}.")

    def follow(self, workspace, label):
        """Opens the first link whose text starts so."""
        links = re.findall(r'<a href="(.*?)">(.*?)</a>', self.html)
        address = urlsplit(
            html.unescape(next(href for href, inner in links if text(inner).startswith(label)))
        )
        return View(workspace, address.path.removeprefix("./"), **dict(parse_qsl(address.query)))

    def tiles(self):
        """Each video's tile, as its text and whether it holds a video."""
        videos = self.html.partition("<h2>Scores</h2>")[0]
        return [(text(tile), "<video" in tile) for tile in videos.split('<div class="wa-clip">')[1:]]

    def plots(self):
        """Each plot's points, by tooltip, in per cent from the left and the bottom."""
        dot = r'"wa-dot" style="left:(.*?)%;bottom:(.*?)%.*?title="(.*?)"'
        plots = (re.findall(dot, plot) for plot in self.html.split('"wa-plot"')[1:])
        return [{tip: (float(left), float(bottom)) for left, bottom, tip in plot} for plot in plots]
