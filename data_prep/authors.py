"""Sobhani, Feder and Blei's own political ads, by party and by the lean of their region."""

import pandas as pd

from .download import fetch_file

DATA_DIRECTORY = "dsobhani8/Env_Adjusted_TM/raw/b175339ca876e36d05e973357b9e6a8b9f2cdfc8/data"
# Despite their names, the first two files are the ideology set.
CHECKSUMS = {
    "channels_ideology_train": "8871c262f5800a5628c0366ae37b1303632098f8455845b175b8527e47ebcb30",
    "channels_ideology_test": "318cc58af860a62ac75f96629ea50c45b462b778d71d7a04f2795676e82ef2fa",
    "local_channels": "101ac2ca8648064a06c1a6aa82b457ee228ecf8b7b65ee502b10f2913fe606e1",
}


def load_ideology_ads(part: str, party: str) -> pd.DataFrame:
    """Return the columns id and text of the ideology set.

    Args:
        part: "train" or "test".
        party: "Republican" or "Democratic". The test set also has "balanced", drawn from both.
    """
    ads = _read_ads(f"channels_ideology_{part}", party)
    return ads.assign(id=f"{part}-" + ads.id.astype(str))


def load_party_ads(party: str) -> pd.DataFrame:
    """Return both parts of `load_ideology_ads` for `party`, with the column `is_test`."""
    parts = [
        load_ideology_ads(part, party).assign(is_test=part == "test") for part in ("train", "test")
    ]
    return pd.concat(parts, ignore_index=True)


def load_channel_ads(lean: str | None = None) -> pd.DataFrame:
    """Return the columns id and text of the ads from regions that `lean` "right" or "left", or all.

    About half of the rows repeat another's text, as one ad can run on several channels.
    """
    return _read_ads("local_channels", lean)


def _read_ads(name: str, source: str | None) -> pd.DataFrame:
    file = fetch_file(f"{DATA_DIRECTORY}/{name}.csv", CHECKSUMS[name])
    ads = pd.read_csv(file, dtype=str, keep_default_na=False).reset_index(names="id")
    return (ads if source is None else ads[ads.source == source])[["id", "text"]]
