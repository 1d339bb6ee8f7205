"""Patterns such as `{case}/{model}[_{seed}].*`, which say where files lie."""

import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from unicodedata import normalize

from metric_impl.errors import SettingsError, unknown

FIELDS = ("model", "case", "seed", "suite")
MAX_OPTIONAL_PARTS = 5
MAX_WILDCARDS = 6
SEED_NUMBER = r"(?:(?:seed|sample|take|run|rep|s)[-_ ]?)?\d+"
"""Where a seed is optional it must look like one, or `cond_leak` would be the seed `leak` of `cond`."""

_TOKEN = re.compile(r"\\.|\{[^{}]*\}|\*\*/|\*+|.", re.DOTALL)
_OPTIONAL_SEED, _EXTENSION = "{seed?}", ".*"


def literal(text: str) -> str:
    """A pattern that matches just this text."""
    return re.sub(r"[][{}*\\]", r"\\\g<0>", text)


class Pattern:
    def __init__(
        self, text: str, needed: Collection[str] = ("model", "case"), cases: Iterable[str] = ()
    ) -> None:
        """The names of the known `cases` say where a name splits."""
        self.text, self._cases = text, {normalize("NFC", case) for case in cases}
        self._lengths = sorted(set(map(len, self._cases)), reverse=True)
        # What comes before the first field is a path like any other, so it may lead elsewhere with `..`.
        self.start = re.split(r"[][{}*\\]", text)[0].rpartition("/")[0] or "/" * text.startswith("/")
        self._parts = self._parse(text.removeprefix(self.start).strip("/"))
        always = {token for tokens, optional in self._parts if not optional for token in tokens}
        for name in needed:
            if f"{{{name}}}" not in always:
                raise self._error(f"it needs {{{name}}}, outside any [ ]")
        self.has_seeds = any(token.startswith("{seed") for tokens, _ in self._parts for token in tokens)
        self._expressions, self._marked = self._compile("[^/]+"), self._compile("\0")

    def match(self, path: str, is_folder: bool = False) -> dict[str, str] | None:
        """The fields of a path below `start`. A folder of frames needs no extension to match `.*`."""
        name = normalize("NFC", f"{path}." if is_folder and self.text.endswith(_EXTENSION) else path)
        if not (splits := self._splits(name)) or not self._cases:
            return next(iter(splits), None)
        listed = [fields for fields in splits if fields["case"].strip() in self._cases]
        return (
            max(listed, key=lambda fields: len(fields["case"]))
            if listed
            else self._around_id(name) or splits[0]
        )

    def _splits(self, name: str) -> list[dict[str, str]]:
        return [found.groupdict() for each in self._expressions if (found := each.fullmatch(name))]

    def _around_id(self, name: str) -> dict[str, str] | None:
        """Tries each known case that the name holds in the place of {case}, the longest first."""
        for length in self._lengths:
            for start in range(len(name) - length + 1):
                if (case := name[start : start + length]) in self._cases:
                    for marked in f"{name[:start]}\0{name[start + length :]}", name.replace(case, "\0"):
                        for found in filter(None, (each.fullmatch(marked) for each in self._marked)):
                            return {key: text.replace("\0", case) for key, text in found.groupdict().items()}
        return None

    def _compile(self, case: str) -> list[re.Pattern[str]]:
        """One for each choice of optional parts, the fullest first."""
        choices = [(tokens, []) if optional else (tokens,) for tokens, optional in self._parts]
        forms = [list(itertools.chain(*parts)) for parts in itertools.product(*choices)]
        # `.*` takes the extension alone where it can, which leaves `wan2.1` whole.
        ends = (r"\.[^./]*", r"\.[^/]*") if self.text.endswith(_EXTENSION) else ("",)
        return [
            re.compile(_expression(form[:-2] if end else form, case) + end, re.IGNORECASE)
            for end in ends
            for form in forms
        ]

    def _parse(self, text: str) -> list[tuple[list[str], bool]]:
        parts: list[tuple[list[str], bool]] = [([], False)]
        for token in _TOKEN.findall(text):
            tokens, optional = parts[-1]
            if token in ("{", "}") or token == ("[" if optional else "]"):
                raise self._error(f"{token} is unpaired or nested. Write \\{token} for the character itself")
            if token in ("[", "]"):
                parts.append(([], not optional))
            elif token.startswith("{") and token[1:-1] not in FIELDS:
                raise self._error(str(unknown("field", token[1:-1], FIELDS)).rstrip("."))
            else:
                tokens.append(_OPTIONAL_SEED if optional and token == "{seed}" else token)
        if parts[-1][1]:
            raise self._error("[ is never closed")
        if len(parts) // 2 > MAX_OPTIONAL_PARTS or len(re.findall(r"\*+", text)) > MAX_WILDCARDS:
            raise self._error(f"it may have {MAX_OPTIONAL_PARTS} optional parts and {MAX_WILDCARDS} of *")
        return parts

    def _error(self, problem: str) -> SettingsError:
        return SettingsError(f"Cannot use the pattern '{self.text}': {problem}.")


def _expression(tokens: Sequence[str], case: str) -> str:
    """Where a name can be split in several ways, the case takes the most."""
    pieces, seen = [], set()
    for before, token in itertools.pairwise(["/", *tokens]):
        if token.startswith("{"):
            name = token.strip("{?}")
            if token == _OPTIONAL_SEED:
                body = SEED_NUMBER
            elif name == "seed":
                body = f"{SEED_NUMBER}|[^/{re.escape(before) if before in ('-', '_', ' ', '.') else ''}]+?"
            else:
                body = case if name == "case" else "[^/]+?"
            pieces.append(f"(?P={name})" if name in seen else f"(?P<{name}>{body})")
            seen.add(name)
        elif token.startswith("*"):
            pieces.append("(?:.*/)?" if token == "**/" else "[^/]*")
        else:
            pieces.append(re.escape(token[-1]))
    return "".join(pieces)
