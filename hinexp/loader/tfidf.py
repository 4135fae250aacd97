"""Conversion of the text of nodes to TF-IDF vectors."""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import build_csr, get_row_indices
from hinexp.graph.nodes import normalise_case

_UNSPACED_SCRIPTS = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3"  # Thai, Lao, Myanmar, Khmer
    "\u3005\u3041-\u30fa\u30fc\uac00-\ud7a3"  # kana, Hangul
    "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"  # Han
)
_HTML_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(\s[^<>=]*=[^<>]*|\s*/)?>")
_ASCII_WORD = re.compile("[a-z0-9]+")


@cache
def _compile_token_pattern() -> re.Pattern[str]:
    """Compile a pattern whose groups are a run of an unspaced script, and any other word."""
    # `\w` excludes combining marks, such as the vowel signs of Indic scripts.
    marks = "".join(char for char in map(chr, range(2**16)) if unicodedata.category(char)[0] == "M")
    letter = rf"[^\W_{_UNSPACED_SCRIPTS}]"
    return re.compile(rf"([{_UNSPACED_SCRIPTS}]+)|({letter}(?:{letter}|[{marks}])*)")


def split_terms(text: str) -> list[str]:
    """Return the case-folded words of `text`; for CJK and Thai, character unigrams and bigrams."""
    text = normalise_case(html.unescape(_HTML_TAG.sub(" ", text)))
    if text.isascii():
        return _ASCII_WORD.findall(text)
    terms = []
    for run, word in _compile_token_pattern().findall(text):
        terms += [word] if word else [*run, *map("".join, pairwise(run))]
    return terms


def compute_tfidf(documents: Sequence[str]) -> tuple[csr_array, list[str]]:
    """Compute TF-IDF vectors, with logarithmic term frequencies and smoothed IDF.

    Args:
        documents: The text of each node. One without a term does not count in the IDF.

    Returns:
        A float32 matrix of shape `(len(documents), term_count)` whose rows have norm 1 or are
        empty, and the term of each column, in sorted order.
    """
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer  # slow to import

    if not any(map(split_terms, documents)):
        return csr_array((len(documents), 0), dtype=np.float32), []
    vectorizer = CountVectorizer(analyzer=split_terms)
    # Sorted indices make the rounding of a row's norm independent of the order of the documents.
    counts = csr_array(vectorizer.fit_transform(documents)).sorted_indices()
    rows = get_row_indices(counts)
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts[np.unique(rows)])
    matrix = build_csr(rows, weights.indices, weights.data.astype(np.float32), counts.shape)
    return matrix, vectorizer.get_feature_names_out().tolist()
