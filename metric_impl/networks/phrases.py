"""Whether an English phrase names several things, and what one of them is called."""

import re

_SEVERAL = re.compile(
    r"((an?|the) )?((\w+ )?(flock|herd|school|swarm|pack|group|crowd|bunch|cluster|pair|row|lot)s? of"
    r"|all|every|each|both|some|several|many|few|two|three|four|five|six|[2-9])( of)?( the)? "
)
_VERBS = (
    "run|walk|jump|swim|move|float|drift|spin|turn|rise|fall|sit|stand|gallop|trot|drive|ride|dance|play|eat"
    "|drink|sleep|bark|climb|crawl|glide|soar|sway|swing|bounce|flow|flutter|leap|slide|sink|dive|shake|look"
    "|smile|talk|sing|burn|melt|grow|open|close|hop|chase|hold|throw|kick|roll|rotate|flap|graze|flie|goe"
)
# What follows the thing's own name: a place, a clause or a verb. So is any word before an object.
_REST = re.compile(
    r" (in|on|at|of|with|over|under|above|below|near|by|from|to|into|through|across|along|behind|around|that"
    rf"|which|who|is|has|\w{{2,}}ing|({_VERBS})s|\w+ (an?|the|its|his|her))\b.*"
    r"|\b(man|woman|boy|girl|child|person) \w+s\b.*"
)
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman", "geese": "goose"}
_IRREGULAR |= {"mice": "mouse", "leaves": "leaf", "wolves": "wolf", "buses": "bus"}
_PLURAL = re.compile(rf"\b(?!(sports|lens|canvas|gas|glasses|its)\b)(\w+[^isu\W]s|{'|'.join(_IRREGULAR)})\b")


def one_of(phrase: str) -> str | None:
    """Such as "a bird" for "a flock of birds". None for a phrase that names one thing."""
    phrase = " ".join(phrase.lower().split())
    several = _SEVERAL.match(phrase)
    phrase = phrase[several.end() :] if several else phrase.removeprefix("the ")
    if re.match("(an?|one) ", phrase):
        return None
    if not (plural := _PLURAL.search(_REST.sub("", phrase))):
        return f"a {phrase}" if several else None
    word = _IRREGULAR.get(plural[0]) or re.sub("(?<=ch|sh|ss|.x)es$|s$", "", re.sub("ies$", "y", plural[0]))
    return f"a {phrase[: plural.start()]}{word}{phrase[plural.end() :]}"
