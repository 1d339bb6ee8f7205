"""Whether an English phrase names one thing or several."""

import re

_GROUP = re.compile(
    r"^((an?|the|this) )?(\w+ )?(flock|herd|school|swarm|pack|group|crowd|bunch|cluster|pair|couple|row|line"
    r"|fleet|team|family|lot|number|dozen)s? of (?=\S)"
)
_COUNTED = re.compile(
    r"(the )?(all|every|each|both|some|several|many|(a )?few|two|three|four|five|six|seven|eight|nine|ten"
    r"|[2-9]|1\d) "
)
_VERBS = (
    "run|walk|jump|swim|move|float|drift|spin|turn|rise|fall|sit|stand|gallop|trot|drive|ride|dance|play|eat"
    "|drink|sleep|bark|climb|crawl|glide|soar|sway|swing|bounce|flow|flutter|leap|slide|sink|dive|shake|look"
    "|smile|talk|sing|burn|melt|grow|open|close|hop|chase|hold|throw|kick|roll|rotate|flap|graze|fly|flie|goe"
)
# What follows the thing's own name: a place, a clause, or a verb. Any word before an object is a verb.
_REST = re.compile(
    r"(?<!\bthe)(?<!\bthis) (in|on|at|of|with|over|under|above|below|near|by|from|to|into|through|across|along"
    rf"|behind|around|among|against|that|which|who|is|has|\w{{2,}}ing"
    rf"|({_VERBS})s|\w+ (an?|the|its|his|her))\b.*|\b(man|woman|boy|girl|child|person) \w+s\b.*"
)
_PLURAL = re.compile(
    r"\b(?!(sports|lens|canvas|gas|its)\b)(\w+[^isu\W]s|people|children|men|women|geese|mice|cattle)\b"
)


def members(phrase: str) -> str:
    """Asked for "a flock of birds" and not for "birds", a detector draws one box around them all."""
    return _GROUP.sub("", phrase.lower())


def names_several(phrase: str) -> bool:
    phrase = " ".join(phrase.lower().split())
    if _GROUP.match(phrase) or _COUNTED.match(phrase):
        return True
    return not re.match("(an?|one) ", phrase) and bool(_PLURAL.search(_REST.sub("", phrase)))
