"""SAGE with latent regions that generate both words and locations."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mtm.analysis.labels import rank_keywords
from mtm.inference.sage.regions import to_coordinates
from mtm.models.geolocation import RegionalModel
from mtm.models.sage_classifier import SAGEClassifier
from mtm.models.sage_topics import SAGETopicModel


class GeoSAGE(RegionalModel):
    """log p(word | region, topic) = background + eta[region] + eta[topic] - log Z.

    Args:
        n_regions: The maximum number of regions. Those without documents are dropped.
        n_topics: The number of topics, or 0 for none.
        epochs: The topics' Gibbs iterations, as in `FastMTM`.
        random_state: A seed or a `RandomState`, for a reproducible fit.
    """

    @property
    def eta_(self) -> np.ndarray:
        """Regions x words: the regions' deviations, most of them exactly 0."""
        model = self.word_model_
        return model.label_eta_ if isinstance(model, SAGETopicModel) else model.eta_

    def keywords(self, n_words: int = 10) -> pd.DataFrame:
        """Return the `n_words` that most distinguish each region: region, rank, word, deviation."""
        check_is_fitted(self)
        return rank_keywords(self.eta_, self.words_, n_words, region=np.arange(len(self.eta_)))

    def regions(self, n_words: int = 10) -> pd.DataFrame:
        """Return each region's `share`, latitude, longitude, `spread_km` and `n_words` `words`."""
        words = self.keywords(n_words).astype({"word": str}).groupby("region").word.agg(" ".join)
        latitude, longitude = to_coordinates(self.regions_.centres).T
        columns = {"share": self.regions_.shares, "latitude": latitude, "longitude": longitude}
        table = pd.DataFrame(columns | {"spread_km": np.sqrt(self.regions_.variances)})
        return table.assign(words=words).fillna({"words": ""}).reset_index(names="region")

    def _create_word_model(self, n_topics: int, seed: int) -> Any:
        if not n_topics:
            return SAGEClassifier()
        # Only its predictions are used, so a consensus would not repay its time.
        return SAGETopicModel(n_topics, self.epochs, seed, interactions=False, n_chains=1)
