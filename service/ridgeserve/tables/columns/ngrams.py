"""Text as TF-IDF vectors of word and character n-grams, and the weights that turn such a vector into scores."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, Indices

# In scripts without spaces each character is a word, so that pairs of words are pairs of characters.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_PUNCTUATION = r"!-&(-/:-@\[-`{-~¡«»¿\u060c\u061f\u0964\u2010-\u2027\u3001-\u303f"
_WORD = re.compile(rf"[{_UNSPACED}!?]|[^\s{_PUNCTUATION}{_UNSPACED}]+")
_PHRASE = re.compile(rf"\S\s+\S|[{_UNSPACED}]{{2}}")
PIECE_LENGTHS, LONGEST_WORD = (3, 4), 40
# Marks a piece of a word. It is punctuation, so no word has it.
PIECE = "#"


class StoredWeights(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`weights` has a line for each score, with a value for each of the `ngrams`."""

    ngrams: tuple[str, ...]
    idf: tuple[float, ...]
    weights: tuple[tuple[float, ...], ...]
    intercepts: tuple[float, ...]

    def __post_init__(self) -> None:
        if {len(self.idf), *map(len, self.weights)} != {len(self.ngrams)} or not 0 < len(self.weights) == len(
            self.intercepts
        ):
            raise ValueError(
                "`idf` and each line of `weights` need a value for each n-gram, and each line an intercept"
            )


def words_of(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))


def are_phrases(texts: Sequence[str]) -> bool:
    """Whether many have several words, which identifiers and codes do not."""
    some = texts[:: len(texts) // 200 + 1]
    return sum(bool(_PHRASE.search(text)) for text in some) > len(some) / 3


@lru_cache(20_000)
def _pieces(word: str) -> tuple[str, ...]:
    padded = f" {word} "
    return tuple(PIECE + padded[at : at + size] for size in PIECE_LENGTHS for at in range(len(padded) - size + 1))


def _ngrams(words: list[str]) -> Iterator[str]:
    words = [word[:LONGEST_WORD] for word in words]
    return chain(words, map(" ".join, pairwise(words)), *map(_pieces, words))


class Vocabulary:
    def __init__(self, ngrams: Sequence[str], idf: Sequence[float]) -> None:
        self.ngrams, self.idf = tuple(ngrams), np.array(idf)
        self._index = {ngram: index for index, ngram in enumerate(ngrams)}
        self._is_piece = np.array([ngram.startswith(PIECE) for ngram in ngrams], np.intp)

    @classmethod
    def of(cls, texts: Sequence[str], most: int) -> "Vocabulary":
        """The commonest n-grams among those that several of the texts have."""
        counts = Counter(chain.from_iterable(dict.fromkeys(_ngrams(words_of(text))) for text in texts))
        common = [(ngram, count) for ngram, count in counts.most_common(most) if count > 1]
        return cls([ngram for ngram, _ in common], [round(1 + math.log(len(texts) / count), 3) for _, count in common])

    def vector(self, text: str) -> tuple[Indices, Floats]:
        """Its n-grams and their values. Whole words have a length of 1, and so have their pieces."""
        indices, counts = np.unique(self.known(_ngrams(words_of(text))), return_counts=True)
        values, kinds = (1 + np.log(counts)) * self.idf[indices], self._is_piece[indices]
        return indices, values / np.sqrt(np.bincount(kinds, np.square(values), 2))[kinds]

    def known(self, ngrams: Iterable[str]) -> Indices:
        return np.array([index for index in map(self._index.get, ngrams) if index is not None], np.intp)


class TextScorer:
    """The linear kernel on these vectors, with Σ αᵢxᵢ worked out into a weight for each n-gram."""

    def __init__(self, stored: StoredWeights) -> None:
        self._vocabulary = Vocabulary(stored.ngrams, stored.idf)
        self._weights, self.intercepts = np.array(stored.weights).T.copy(), np.array(stored.intercepts)

    def __call__(self, text: str) -> Floats:
        indices, values = self._vocabulary.vector(text)
        return values @ self._weights[indices] + self.intercepts

    def by_word(self, text: str) -> dict[str, Floats]:
        """What each word adds to the scores: with its pieces, and half of each pair that it is in."""
        indices, values = self._vocabulary.vector(text)
        words = [word[:LONGEST_WORD] for word in words_of(text)]
        shares = values / np.unique(self._vocabulary.known(_ngrams(words)), return_counts=True)[1]
        parts = dict.fromkeys(words, 0 * self.intercepts)

        def amount(*ngrams: str) -> Floats:
            own = self._vocabulary.known(ngrams)
            return shares[indices.searchsorted(own)] @ self._weights[own]

        for word, count in Counter(words).items():
            parts[word] = count * amount(word, *_pieces(word))
        for pair, count in Counter(pairwise(words)).items():
            for word in pair:
                parts[word] = parts[word] + count * amount(" ".join(pair)) / 2
        return parts

    def feature_names(self, column: str) -> list[str]:
        count = len(self.intercepts)
        return [f"{column} (words)"] if count == 1 else [f"{column} (words {index + 1})" for index in range(count)]
