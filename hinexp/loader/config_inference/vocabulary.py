"""The English words that indicate the role of a column or file, and the parsing of names."""

import re
from collections.abc import Iterable

from hinexp.loader.table import FIELD_TYPE


def _parse_word_set(text: str) -> frozenset[str]:
    """Return the set of the whitespace-separated words in `text`."""
    return frozenset(text.split())


USERS = _parse_word_set(
    "user customer client member reader visitor buyer reviewer listener player student shopper "
    "person viewer account"
)
ITEMS = _parse_word_set(
    "item product movie film book artist track song album business place venue location poi "
    "restaurant hotel article paper news game app anime video recipe course event bundle group"
)
GENERIC_ITEMS = _parse_word_set("item product")
ALIASES = {
    **dict.fromkeys(["uid", "username"], "user"),
    **dict.fromkeys(["iid", "asin", "parent_asin"], "item"),
    **dict.fromkeys(["sku", "stock"], "product"),
    "isbn": "book",
}
ID_WORDS = _parse_word_set("id ids no nr code key idx index uuid uid iid isbn asin sku")
ENDPOINT_WORDS = _parse_word_set("from to source target src dst node a b org remap")
"""Words that distinguish the two endpoints of a link without naming their node types."""
RECORDS = _parse_word_set("order transaction invoice session row review rating interaction unnamed")
"""Nouns whose ids identify rows, or batches of rows."""

TIMES = _parse_word_set("time timestamp date datetime when at ts created")
TIME_COMPONENTS = _parse_word_set(
    "year month day hour minute second week weekday zone timezone offset"
)
RATINGS = _parse_word_set("rating ratings rate score stars overall")
LABELS = _parse_word_set("label click clicked like liked bought purchased")
AMOUNTS = _parse_word_set("weight count plays playcount value amount quantity qty relevance")
MEASURES = _parse_word_set(
    "price cost age lat latitude lon lng long longitude duration length size height total num "
    "votes rank year zip zipcode postal postcode phone discount revenue budget runtime pages "
    "episodes"
)
INTRINSIC_NUMBERS = _parse_word_set("price age year release runtime pages budget")
"""Numbers that no interaction changes, unlike a count, a mean rating or the stock."""
NUMERIC_CODES = _parse_word_set("zip zipcode postal postcode phone")
DESCRIPTIONS = _parse_word_set("title subtitle description desc abstract plot overview synopsis")
NAMES = _parse_word_set("name title")
CATEGORIES = _parse_word_set(
    "category genre class brand occupation type tag city country department"
)
ACTIONS = _parse_word_set("event action behavior behaviour event_type action_type behavior_type")
TYPE_COLUMNS = ACTIONS | _parse_word_set("type kind link_type edge_type relation relation_type")
PROPERTY_COLUMNS = _parse_word_set("property attribute field property_name attribute_name")
SPLIT_COLUMNS = _parse_word_set("split fold partition subset holdout eval")
INTERACTIONS = _parse_word_set(
    "rating review inter interaction play click order purchase sale transaction checkin listen"
)
STOP_WORDS = INTERACTIONS | _parse_word_set(
    "data dataset info meta metadata list feature final original"
)
"""Words of a file name that do not name a node type."""

UNDIRECTED_USER_PREFIXES = ("friend", "social", "peer", "contact")
DIRECTED_USER_PREFIXES = ("trust", "follow")
USER_USER_PREFIXES = UNDIRECTED_USER_PREFIXES + DIRECTED_USER_PREFIXES
ITEM_ITEM_PREFIXES = ("citation", "cite", "citing", "similar", "related", "also")
KNOWLEDGE_GRAPHS = _parse_word_set("kg triple triplet knowledge")
HEADS = _parse_word_set("head subject h s")
TAILS = _parse_word_set("tail object t o")
PREDICATES = _parse_word_set("relation predicate rel r p")

PARTITION_BY_WORD = {
    **dict.fromkeys(_parse_word_set("train training trainset base"), "train"),
    **dict.fromkeys(_parse_word_set("valid validation val dev tune"), "validation"),
    **dict.fromkeys(_parse_word_set("test testing testset"), "test"),
}


def tokenize_name(name: str) -> list[str]:
    """Return the lowercase words of `name`: `user` and `id` for `userID` or `user_id:token`."""
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", FIELD_TYPE.sub("", name.strip())).lower()
    words = []
    for word in re.findall(r"\d+|[^\W\d_]+", spaced_name):
        if re.fullmatch(r"\w{4,}(?<![lpv]i)id", word):
            words += [word.removesuffix("id"), "id"]
        else:
            words.append(word)
    return words


def singularize_word(word: str) -> str:
    """Return the singular of the English noun `word`."""
    if word in ("movies", "series", "news") or word.endswith(("ss", "us", "is")):
        return "movie" if word == "movies" else word
    if word.endswith("sses"):
        return word.removesuffix("es")
    return re.sub("ies$", "y", word).removesuffix("s") or word


def extract_noun(words: Iterable[str]) -> str:
    """Return the noun in a column's `words`: `user` for `user_id_2`, and "" for `id`."""
    content_words = [
        word
        for word in words
        if word in ALIASES or not (word in ID_WORDS | ENDPOINT_WORDS or word.isdecimal())
    ]
    noun = singularize_word("_".join(content_words))
    return ALIASES.get(noun, noun)


def has_prefix(words: Iterable[str], prefixes: tuple[str, ...]) -> bool:
    """Return whether any of `words` starts with one of `prefixes`."""
    return any(word.startswith(prefixes) for word in words)


def are_synonyms(first: str, second: str) -> bool:
    """Return whether `first` and `second` may name one node type, as `user` and `customer` do."""
    nouns = {first, second}
    return nouns <= USERS or (nouns <= ITEMS and bool(nouns & GENERIC_ITEMS))
