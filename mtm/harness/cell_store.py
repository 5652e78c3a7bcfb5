"""The files of one finished cell. Reading them executes nothing that they contain."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow.parquet
from omegaconf import OmegaConf

from mtm.errors import InputError
from mtm.harness.cell import Cell
from mtm.harness.targets import Settings, escape_interpolations, unescape_interpolations
from mtm.serialization.optional import save_if_supported

if TYPE_CHECKING:
    from mtm.harness.fitting import CellResult


@dataclass(frozen=True)
class CellStore:
    """Reads and writes the cell in `directory`."""

    directory: Path

    @property
    def config_file(self) -> Path:
        return self.directory / "config.yaml"

    @property
    def provenance_file(self) -> Path:
        return self.directory / "provenance.json"

    @property
    def model_file(self) -> Path:
        return self.directory / "model.mtm"

    @property
    def topics_file(self) -> Path:
        return self.directory / "topics.npz"

    def write(self, cell: Cell, result: CellResult, provenance: dict[str, Any]) -> None:
        """Create the directory with the `result` of `cell`, its `provenance` and checksums."""
        self.directory.mkdir()
        config = asdict(cell) | {"model": result.model_settings}
        del config["model_file_key"], config["report_keys"]
        OmegaConf.save(escape_interpolations(config), self.config_file)
        if result.topic_arrays:
            np.savez(self.topics_file, **result.topic_arrays)
        save_if_supported(result.model, self.model_file)
        for name, frame in result.frames.items():
            frame.to_parquet(self.directory / f"{name}.parquet", index=False)
        checksums = {
            file.name: _compute_checksum(file) for file in sorted(self.directory.iterdir())
        }
        self.provenance_file.write_text(json.dumps(provenance | {"files": checksums}, indent=2))

    def is_current(self, expected_provenance: dict[str, Any]) -> bool:
        """Return True if the cell has `expected_provenance`, and its files are undamaged."""
        provenance = self.read_provenance()
        if any(provenance.get(key) != value for key, value in expected_provenance.items()):
            return False
        try:
            return all(
                Path(name).name == name and _compute_checksum(self.directory / name) == checksum
                for name, checksum in provenance["files"].items()
            )
        except OSError, KeyError, AttributeError:
            return False

    def read_provenance(self) -> dict[str, Any]:
        """Return {} if the file is missing or damaged."""
        try:
            return dict(json.loads(self.provenance_file.read_text()))
        except OSError, ValueError, TypeError:
            return {}

    def read_config(self) -> Settings:
        """Return the cell's settings. Interpolations stay text, as resolvers are code."""
        config: Any = OmegaConf.to_container(OmegaConf.load(self.config_file), resolve=False)
        return unescape_interpolations(config)

    def list_frame_names(self) -> list[str]:
        return [file.stem for file in sorted(self.directory.glob("*.parquet"))]

    def read_table(self, name: str) -> pyarrow.Table:
        """Return the frame `name` as an Arrow table."""
        file = pyarrow.parquet.ParquetFile(self.directory / f"{name}.parquet")
        return file.read(use_threads=False)

    def read_frame(self, name: str) -> pd.DataFrame:
        """Return the frame `name`."""
        return self.read_table(name).to_pandas()

    def read_topics(self) -> pd.DataFrame:
        """Return the global topics, with their words as column names."""
        try:
            with np.load(self.topics_file, allow_pickle=False) as arrays:
                return pd.DataFrame(arrays["topic_word"][0], columns=arrays["words"])
        except (ValueError, KeyError) as error:
            raise InputError(f"{self.topics_file} is damaged: {error}") from error

    def select_scores(self, labels: Settings) -> pd.DataFrame:
        """Return the scores that have all `labels`. None matches any label."""
        scores = self.read_frame("scores")
        for column, value in labels.items():
            if value is not None:
                scores = scores[scores[column].isin([value])] if column in scores else scores[:0]
        return scores

    def compute_objective(self, labels: Settings) -> float:
        """Return the mean of the scores that have all `labels`, or NaN if there are none."""
        return float(self.select_scores(labels).value.mean())


def _compute_checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())
