"""The tables, charts, words and player that the app and the report share, as HTML."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")
STYLE = (STATIC / "style.css").read_text(encoding="utf-8")
SCRIPT = "\n".join((STATIC / name).read_text(encoding="utf-8") for name in ("player.js", "sorting.js"))
ICON = STATIC / "icon.svg"
