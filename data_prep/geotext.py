"""One week of tweets per user, as counts of 5,216 words, with each user's coordinates.

From Eisenstein, O'Connor, Smith and Xing (EMNLP 2010). Only the dev and test users are included.
"""

import pandas as pd

from .download import fetch_file

DATA_DIRECTORY = (
    "anjalimbhatt/sicss-culturalvariation/raw/37839c1fca17b37232c9bef82bc9b895e426b50b/"
    "GeoText.2010-10-12/processed_data/"
)
CHECKSUMS = {
    "dev.dat": "c7960c74f7501c1e37ac55eeed6477318160e813bc77f201028963aba5b47dae",
    "test.dat": "d07eecde6128535e1aaceb2786a27aa154b71173a975121b9e39afbe6436698e",
    "vocab_wc_dc": "531d23244ff8566b105b2619267b8475a4a0ac8cbdc9609bb3e079c77581804e",
}


def load(part: str) -> pd.DataFrame:
    """Return the users of `part`, "dev" or "test": id, text (tokens), latitude and longitude.

    One test user's longitude evidently lacks a minus sign. It is kept as published.
    """
    words = [line.split("\t")[0] for line in _fetch_lines("vocab_wc_dc")]
    users = []
    for line_number, line in enumerate(_fetch_lines(f"{part}.dat"), 1):
        _, latitude, longitude, *entries = line.split()
        pairs = (map(int, entry.split(":")) for entry in entries)
        tokens = [words[word_number - 1] for word_number, count in pairs for _ in range(count)]
        users.append((f"{part}-{line_number}", tokens, float(latitude), float(longitude)))
    return pd.DataFrame(users, columns=["id", "text", "latitude", "longitude"])


def _fetch_lines(name: str) -> list[str]:
    return fetch_file(DATA_DIRECTORY + name, CHECKSUMS[name]).read_text("utf-8").splitlines()
