"""The order in which the CPU backend stores and visits tokens.

Documents form blocks of one group and similar lengths. Within a block their tokens are
interleaved, so that consecutive draws do not depend on each other and the processor can overlap
them.
"""

from typing import NamedTuple

import numpy as np

from mtm.inference.documents import CsrArrays, Documents, get_csr_arrays
from mtm.inference.kernels.jit import compile_kernel

TARGET_BLOCK_COUNT = 24
DOCUMENTS_PER_BLOCK = (8, 64)  # minimum and maximum


class TokenLayout(NamedTuple):
    """Each `*_starts` array has one more entry than there are blocks or groups."""

    order: np.ndarray  # the input row of each stored document
    document: np.ndarray  # each token's stored document
    word: np.ndarray  # each token's word
    token_starts: np.ndarray  # each block's first token
    document_starts: np.ndarray  # each block's first stored document
    block_group: np.ndarray  # each block's group
    block_starts: np.ndarray  # each group's first block


def build_token_layout(documents: Documents) -> TokenLayout:
    """Sort `documents` by group and descending length, and interleave each block's tokens."""
    order = np.lexsort((-documents.lengths, documents.group))
    group, lengths = documents.group[order], documents.lengths[order]
    index_in_group = np.arange(len(group)) - np.searchsorted(group, group)
    block_size = np.clip(len(group) // TARGET_BLOCK_COUNT, *DOCUMENTS_PER_BLOCK)
    first_documents = np.flatnonzero(index_in_group % block_size == 0)
    document_starts = np.append(first_documents, len(group))
    layout = TokenLayout(
        order=order,
        document=np.empty(lengths.sum(), np.uint32),
        word=np.empty(lengths.sum(), np.uint32),
        token_starts=np.append(0, lengths.cumsum())[document_starts],
        document_starts=document_starts,
        block_group=group[first_documents],
        block_starts=np.searchsorted(group[first_documents], np.arange(len(documents.design) + 1)),
    )
    _interleave_tokens(get_csr_arrays(documents.counts), lengths, layout)
    return layout


@compile_kernel
def _interleave_tokens(matrix: CsrArrays, lengths: np.ndarray, layout: TokenLayout) -> None:
    """Write each block's first tokens, then its second tokens, and so on."""
    starts, document, word = layout.document_starts, layout.document, layout.word
    entry = matrix.row_starts[layout.order]  # each document's current non-zero count
    consumed = np.zeros(len(entry), np.int64)  # tokens already taken from that count
    token = 0
    for block in range(len(starts) - 1):
        for position in range(lengths[starts[block]]):
            for row in range(starts[block], starts[block + 1]):
                if lengths[row] <= position:
                    break
                document[token], word[token] = row, matrix.words[entry[row]]
                token += 1
                # Without a branch, which would be unpredictable.
                is_exhausted = consumed[row] + 1 == matrix.counts[entry[row]]
                entry[row] += is_exhausted
                consumed[row] = 0 if is_exhausted else consumed[row] + 1
