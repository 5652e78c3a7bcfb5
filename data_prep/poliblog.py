"""5,000 political blog posts of 2008, as stemmed counts.

From Eisenstein and Xing's CMU 2008 Political Blog Corpus, as sampled for the R package stm.
"""

import numpy as np
import pandas as pd
import rdata

from .download import fetch_file

PATH = "bstewart/stm/raw/87fe168cb3a83cfd690343dadc95478991ad76f5/data/poliblog5k.RData"
SHA256 = "97e2b20b0de98c0e6de55eb353ecfc204a1223ee342d434927c82d79d2046b7e"


def load() -> pd.DataFrame:
    """Return the posts: id, text, rating, blog, day and snippet.

    `text` has the stems in alphabetical order, and `snippet` the post's first 50 or so characters.
    `day` is the day of 2008, from 1 to 366.
    """
    saved = rdata.read_rda(fetch_file(PATH, SHA256))
    stems, posts = saved["poliblog5k.voc"], saved["poliblog5k.docs"]
    texts = [" ".join(np.repeat(stems[numbers - 1], counts)) for numbers, counts in posts.values()]
    metadata = saved["poliblog5k.meta"].reset_index(drop=True)
    return pd.DataFrame(
        {
            "id": list(map(str, posts)),
            "text": texts,
            "rating": metadata["rating"].astype(str),
            "blog": metadata["blog"].astype(str),
            "day": metadata["day"].astype(int),
            "snippet": [str(cell[0]) for cell in metadata["text"]],
        }
    )
