"""Sets of near-identical documents, such as retweets and templated messages.

A document's *features* are its (word, count) pairs. Independent draws from one distribution share
few of them, however small the vocabulary. A *template* is the features that most documents of a
MinHash bucket have. Each copy is compared with its set's template, so sets do not chain.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from mtm.inference.kernels.jit import compile_kernel

MIN_SIMILARITY = 0.5  # Jaccard's, between a copy and its template
COMPLETE_SHARE = 0.8  # a document with this share of a template's features is complete
# Where chance gives e complete copies, a template needs the smaller of 20 e and 3 e + 10.
SMALL_SET_RATIO, LARGE_SET_RATIO, LARGE_SET_MARGIN = 20, 3, 10
MAX_CHANCE_RATE = 0.4  # a Poisson count takes no positive value more often
PRIOR_TRIAL_COUNT = 3  # half a success in this many smooths the rate of chance matches
BAND_COUNT, HASHES_PER_BAND = 24, 3  # a pair at MIN_SIMILARITY shares a bucket 96% of the time
SEARCH_SIZE_PER_MEMBER = 30  # documents per member of a bucket, which keeps the total time linear
# If the median document has at most this many distinct words, as survey answers do, independent
# authors often write the same ones, and a template needs at least this many.
SHORT_DOCUMENT_WORD_COUNT = 5


class _Lists(NamedTuple):
    """List i is `values[starts[i]:starts[i + 1]]`."""

    starts: np.ndarray
    values: np.ndarray


class _Index(NamedTuple):
    features: _Lists  # of each document
    postings: _Lists  # each feature's documents
    word_frequencies: np.ndarray  # the number of documents with each feature's word
    size_distribution: np.ndarray  # element n is the share of documents with at most n features
    scratch: np.ndarray  # a counter for each feature, which is 0 between calls


def find_copies(counts: sparse.csr_array) -> np.ndarray:
    """Return an integer for each row of `counts`, from 0, that is equal for copies of one text.

    The result does not depend on the order of the rows, none of which may be empty.
    """
    order = np.argsort(np.add.reduceat(_hash_features(counts), counts.indptr[:-1]))
    counts = counts[order].sorted_indices()
    hashes, sizes = _hash_features(counts), np.diff(counts.indptr)
    matrix = sparse.csr_array((np.ones(counts.nnz, bool), pd.factorize(hashes)[0], counts.indptr))
    word_frequencies = np.empty(matrix.shape[1], np.int64)
    word_frequencies[matrix.indices] = np.bincount(counts.indices)[counts.indices]
    index = _Index(
        _convert_to_lists(matrix),
        _convert_to_lists(matrix.tocsc()),
        word_frequencies,
        np.cumsum(np.bincount(sizes)) / len(sizes),
        np.zeros(matrix.shape[1], np.int32),
    )
    buckets = _list_buckets(_Lists(index.features.starts, hashes.astype(np.uint32)))
    largest_first = np.argsort(-np.diff(buckets.starts), kind="stable")
    min_size = SHORT_DOCUMENT_WORD_COUNT if np.median(sizes) <= SHORT_DOCUMENT_WORD_COUNT else 1
    template = np.full(len(order), -1)
    _assign_templates(index, buckets, largest_first, min_size, template)
    copy_set = np.empty(len(order), dtype=int)
    copy_set[order] = pd.factorize(np.where(template < 0, -1 - np.arange(len(order)), template))[0]
    return copy_set


def _hash_features(counts: sparse.csr_array) -> np.ndarray:
    return pd.util.hash_array(counts.indices.astype(np.int64) << 32 | counts.data.astype(np.int64))


def _convert_to_lists(matrix: sparse.csr_array | sparse.csc_array) -> _Lists:
    return _Lists(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32))


def _list_buckets(hashes: _Lists) -> _Lists:
    """Return, over all bands, the lists of two or more documents with the same MinHash key."""
    rng = np.random.default_rng(0)
    multipliers = rng.integers(2**32, size=BAND_COUNT * HASHES_PER_BAND, dtype=np.uint32) | 1
    band_keys = np.zeros((BAND_COUNT, len(hashes.starts) - 1), np.uint32)
    _compute_band_keys(hashes, multipliers, band_keys)
    sizes, members = [], []
    for keys in band_keys:
        entries = np.sort(keys.astype(np.int64) << 31 | np.arange(len(keys)))
        documents = (entries & (2**31 - 1)).astype(np.int32)
        run_sizes = np.diff(np.flatnonzero(np.diff(entries >> 31, prepend=-1, append=-1)))
        sizes.append(run_sizes[run_sizes > 1])
        members.append(documents[np.repeat(run_sizes > 1, run_sizes)])
    return _Lists(np.cumsum(np.concatenate([[0], *sizes])), np.concatenate(members))


@compile_kernel
def _compute_band_keys(hashes: _Lists, multipliers: np.ndarray, keys: np.ndarray) -> None:
    """Fill bands x documents `keys` with the XOR of the minima of `hashes` times a multiplier."""
    minima = np.empty(len(multipliers), np.uint32)
    for document in range(keys.shape[1]):
        minima[:] = 2**32 - 1
        for value in hashes.values[hashes.starts[document] : hashes.starts[document + 1]]:
            for lane in range(len(minima)):
                minima[lane] = min(minima[lane], np.uint32(value * multipliers[lane]))
        for lane in range(len(minima)):
            keys[lane // HASHES_PER_BAND, document] ^= minima[lane]


@compile_kernel
def _assign_templates(
    index: _Index, buckets: _Lists, order: np.ndarray, min_size: int, assignment: np.ndarray
) -> None:
    """Replace -1 in `assignment` by each copy's template index, visiting `buckets` in `order`.

    A bucket's documents join the earliest template that one of them has, or else propose a new one
    with at least `min_size` features.
    """
    templates = [index.features.values[:0]]  # the empty one gives numba the list's type
    for bucket in order:
        members, earliest = _get_list(buckets, bucket), len(templates)
        for document in members:
            if assignment[document] >= 0:
                earliest = min(earliest, assignment[document])
        members = _select_unassigned(members, assignment)
        if earliest < len(templates) and len(members):
            _assign_copies(index, members, templates[earliest], earliest, assignment)
            members = _select_unassigned(members, assignment)
        if len(members) < 2:
            continue
        template = _build_template(index, members)
        if len(template) < min_size:
            continue
        searched = _sample_rarest_postings(index, template, SEARCH_SIZE_PER_MEMBER * len(members))
        if _exceeds_chance(index, template, members, searched):
            for documents in (members, searched):
                _assign_copies(index, documents, template, len(templates), assignment)
            templates.append(template)


@compile_kernel
def _build_template(index: _Index, documents: np.ndarray) -> np.ndarray:
    """Return the features that more than half of `documents` have."""
    size = 0
    for document in documents:
        for feature in _get_list(index.features, document):
            index.scratch[feature] += 1
            size += index.scratch[feature] == len(documents) // 2 + 1
    template = np.empty(size, np.int32)
    for document in documents:
        for feature in _get_list(index.features, document):
            if index.scratch[feature] > len(documents) // 2:
                size -= 1
                template[size] = feature
            index.scratch[feature] = 0
    return template


@compile_kernel
def _exceeds_chance(
    index: _Index, template: np.ndarray, members: np.ndarray, searched: np.ndarray
) -> bool:
    """Return True if `template` has far more complete copies than chance gives.

    `searched` is a sample of the documents with its rarest feature. The incomplete ones give
    the rate at which documents on this subject have its other features. Every document with its
    rarest word is a trial.
    """
    size = len(template)
    complete_size = math.ceil(COMPLETE_SHARE * size)
    member_count = _count_matches(index, members, template, complete_size)[0]
    if member_count < 2:
        return False
    copy_count, other_count, shared_sum = _count_matches(index, searched, template, complete_size)
    rate = (shared_sum - other_count + 0.5) / (other_count * (size - 1) + PRIOR_TRIAL_COUNT)
    max_copy_size = min(int(size / MIN_SIMILARITY), len(index.size_distribution) - 1)
    chance = _bound_binomial_tail(complete_size - 1, size - 1, min(rate, MAX_CHANCE_RATE))
    chance *= index.size_distribution[max_copy_size]
    trial_count = len(index.features.starts)
    for feature in template:
        trial_count = min(trial_count, index.word_frequencies[feature])
    copy_count = max(member_count, copy_count)
    expected = (trial_count - copy_count) * chance / max(1 - chance, 1e-9)
    return copy_count - 1 >= min(
        SMALL_SET_RATIO * expected, LARGE_SET_RATIO * expected + LARGE_SET_MARGIN
    )


@compile_kernel
def _bound_binomial_tail(k: int, n: int, p: float) -> float:
    """Return Chernoff's bound on P(X ≥ k) for X ~ Binomial(n, p): exp(-n KL(k / n, p))."""
    if k <= n * p:
        return 1.0
    return math.exp(k * math.log(n * p / k) + (n - k) * math.log(n * (1 - p) / max(n - k, 1)))


@compile_kernel
def _count_matches(
    index: _Index, documents: np.ndarray, template: np.ndarray, complete_size: int
) -> tuple[int, int, int]:
    """Count the complete copies among `documents`, the incomplete ones, and the latter's features
    in `template`. A complete document has at least `complete_size` of them.
    """
    copy_count, other_count, shared_sum = 0, 0, 0
    _mark_features(index, template, np.int32(1))
    for document in documents:
        shared_count, is_copy = _compare_with_marked(index, document, len(template))
        if shared_count >= complete_size:
            copy_count += is_copy
        else:
            other_count += 1
            shared_sum += shared_count
    _mark_features(index, template, np.int32(0))
    return copy_count, other_count, shared_sum


@compile_kernel
def _assign_copies(
    index: _Index, documents: np.ndarray, template: np.ndarray, label: int, assignment: np.ndarray
) -> None:
    """Set `assignment` to `label` for the unassigned `documents` that are copies of `template`."""
    _mark_features(index, template, np.int32(1))
    for document in documents:
        if assignment[document] < 0 and _compare_with_marked(index, document, len(template))[1]:
            assignment[document] = label
    _mark_features(index, template, np.int32(0))


@compile_kernel
def _compare_with_marked(index: _Index, document: int, marked_count: int) -> tuple[int, bool]:
    """Return the number of marked features that `document` has, and whether it is their copy."""
    features, shared_count = _get_list(index.features, document), 0
    for feature in features:
        shared_count += index.scratch[feature]
    union_size = len(features) + marked_count - shared_count
    return shared_count, shared_count >= MIN_SIMILARITY * union_size


@compile_kernel
def _mark_features(index: _Index, features: np.ndarray, value: np.int32) -> None:
    for feature in features:
        index.scratch[feature] = value


@compile_kernel
def _sample_rarest_postings(index: _Index, template: np.ndarray, max_size: int) -> np.ndarray:
    """Return at most `max_size` evenly spaced documents with the rarest feature of `template`."""
    rarest = _get_list(index.postings, template[0])
    for feature in template:
        if len(_get_list(index.postings, feature)) < len(rarest):
            rarest = _get_list(index.postings, feature)
    return rarest[:: 1 + (len(rarest) - 1) // max_size].copy()


@compile_kernel
def _select_unassigned(documents: np.ndarray, assignment: np.ndarray) -> np.ndarray:
    selected, count = np.empty(len(documents), np.int32), 0
    for document in documents:
        if assignment[document] < 0:
            selected[count] = document
            count += 1
    return selected[:count]


@compile_kernel
def _get_list(lists: _Lists, position: int) -> np.ndarray:
    return lists.values[lists.starts[position] : lists.starts[position + 1]]
