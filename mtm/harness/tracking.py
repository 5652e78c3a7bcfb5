"""Sending finished cells and a sweep's tables from their files to Weights & Biases."""

import hashlib
import json
import os
import secrets
import shlex
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from mtm.files import write_text
from mtm.harness.cell_store import CellStore
from mtm.harness.metric_names import rename_metrics
from mtm.harness.targets import Settings
from mtm.layout import OutputLayout
from mtm.locking import LeaseLock
from mtm.report import terminal

if TYPE_CHECKING:
    import wandb

ONLINE_MODES, OFFLINE_MODES = ("online", "run", "shared"), ("offline", "dryrun")
WORD_FRAMES = ("top_words", "topics")  # a cell has one of them. Other frames may hold documents
# By default W&B captures the console, the command line and more, which name a user's files.
DISABLED_CAPTURE: Settings = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "save_code": False,
    "host": "",
    "program": "mtm",
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


class WandB:
    """Sends each run once. It never raises, because W&B only has a copy of the results.

    Args:
        timeout: Seconds to wait for W&B to open a run, and again to upload its data.
        **options: Arguments of `wandb.init`.
    """

    has_failed: ClassVar[bool] = False  # per process, or each cell would wait for the timeout

    def __init__(self, timeout: float = 20, **options: Any) -> None:
        self.timeout = timeout
        self.options = {key: value for key, value in options.items() if value is not None}

    def log_cell(self, layout: OutputLayout, cell_name: str) -> None:
        """Send the finished cell `cell_name` in `layout`."""
        if WandB.has_failed:
            return
        store = CellStore(layout.get_cell_directory(cell_name))
        with _warn_on_failure():
            options = {"id": compute_cell_run_id(layout, cell_name), "name": cell_name}
            self._send_run(
                layout, options | {"job_type": "cell"}, lambda run: _log_cell(run, store)
            )

    def log_sweep(self, layout: OutputLayout) -> None:
        """Send the gathered tables and figures in `layout`. Offline, say how to upload all runs."""
        if WandB.has_failed or not layout.results_file.exists():
            return
        with _warn_on_failure():
            options = {"id": compute_summary_run_id(layout), "name": "summary"}
            self._send_run(
                layout, options | {"job_type": "summary"}, lambda run: _log_summary(run, layout)
            )
            if self._resolve_destination()["mode"] in OFFLINE_MODES:
                _print_sync_command(layout)

    def _resolve_destination(self) -> Settings:
        """Return where the runs go, with W&B's own settings for what `options` leaves open."""
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # an error may name a file
        import wandb

        # `wandb.login` uses the session's mode, and not the run's.
        mode = {key: value for key, value in self.options.items() if key == "mode"}
        defaults = wandb.setup(wandb.Settings(silent=True, **mode)).settings
        return {
            key: self.options.get(key, getattr(defaults, key))
            for key in ("base_url", "entity", "project", "mode")
        }

    def _send_run(
        self, layout: OutputLayout, run_options: Settings, log: Callable[[wandb.Run], None]
    ) -> None:
        destination = self._resolve_destination()
        import wandb

        # An empty file records that this destination has this run.
        receipts = layout.wandb_receipts_directory / _hash_strings(json.dumps(destination))
        receipt = receipts / run_options["id"]
        if receipt.exists():
            return
        is_online = destination["mode"] in ONLINE_MODES
        # While a user's model has a run open, `wandb.login` returns False even if logged in.
        if is_online and not (wandb.run or wandb.login(prompt=False, verify=False)):
            raise PermissionError("you are not logged in. Run `wandb login`, or set WANDB_API_KEY")
        with LeaseLock(receipt.with_suffix(".lease")):
            if receipt.exists():  # another process has sent it in the meantime
                return
            run = wandb.init(
                group=get_group_name(layout),
                dir=layout.root,
                resume="allow" if is_online else None,  # an outage may have left a partial run
                settings=wandb.Settings(
                    reinit="create_new",  # otherwise it returns any run that is open
                    init_timeout=self.timeout,
                    finish_timeout=self.timeout,
                    finish_timeout_raises=True,
                    **DISABLED_CAPTURE,
                ),
                **run_options | self.options,
            )
            try:  # not `with run`, which prints a traceback
                log(run)
            finally:
                run.finish()
            receipt.touch()


def get_group_name(layout: OutputLayout) -> str:
    """Return the W&B group of `layout`. It is stored there, as the directory may be renamed."""
    file = layout.wandb_group_file
    if not file.exists():
        with LeaseLock(file.with_suffix(".lease")):
            if not file.exists():
                config = CellStore(layout.list_cell_directories()[0]).read_config()
                # The directory of a run on a user's file has that file's private name.
                name = config["experiment"] if config["input_keys"] else layout.root.resolve().name
                write_text(file, f"{name}-{secrets.token_hex(3)}")
    return file.read_text("utf-8").strip()


def compute_cell_run_id(layout: OutputLayout, cell_name: str) -> str:
    """Return an id that changes whenever `cell_name` in `layout` runs again."""
    provenance = CellStore(layout.get_cell_directory(cell_name)).provenance_file.read_text("utf-8")
    return _hash_strings(get_group_name(layout), cell_name, provenance)


def compute_summary_run_id(layout: OutputLayout) -> str:
    """Return an id that changes with the tables and figures in `layout`."""
    files = list_summary_files(layout).values()
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    return _hash_strings(get_group_name(layout), *digests)


def list_sent_run_ids(layout: OutputLayout) -> set[str]:
    """Return the ids of the runs that were sent from `layout`, to any destination."""
    return {file.name for file in layout.wandb_receipts_directory.glob("*/*") if not file.suffix}


def list_summary_files(layout: OutputLayout) -> dict[str, Path]:
    """Return the tables and figures in `layout` by their W&B names, such as tables_perplexity."""
    files = [layout.results_file, *sorted(layout.tables_directory.glob("*.csv"))]
    files += sorted(layout.figures_directory.glob("*.png"))
    labels = [file.relative_to(layout.root).with_suffix("").as_posix() for file in files]
    return rename_metrics(dict(zip(labels, files, strict=True)))


def read_flat_config(store: CellStore) -> Settings:
    """Return the settings in `store` under dotted keys, except those that name a user's files."""
    config, provenance = store.read_config(), store.read_provenance()
    hidden = ["model_name", "input_keys", *config["input_keys"]]
    digests = {key: provenance.get(key) for key in ("data_digest", "code_digest", "versions")}
    flat = pd.json_normalize(config | digests).drop(columns=hidden, errors="ignore")
    return {
        "model": config["model_name"],
        "n_topics": config["model"].get("n_topics"),
        "device": provenance.get("device"),
    } | {
        str(key): json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
        for key, value in flat.to_dict("records")[0].items()
    }


def read_named_scores(store: CellStore) -> dict[str, Settings]:
    """Return the rows of scores in `store` by W&B name, such as perplexity_tweets_gamma_spoken."""
    scores = store.read_frame("scores").dropna(subset="value")
    scores["gamma"] = scores.gamma.mask(scores.gamma == "none")
    keys = sorted(scores.columns.drop(["metric", "split", "value", "reason"]))
    rows = {}
    for row in scores.to_dict("records"):
        details = [f"{key}={row[key]}" for key in keys if pd.notna(row[key])]
        rows["/".join([row["metric"], row["split"], *details])] = row
    return rename_metrics(rows)


def read_curve(store: CellStore) -> pd.DataFrame:
    """Return the training curve in `store`, which is empty if the model has none."""
    has_curve = "curve" in store.list_frame_names()
    curve = store.read_frame("curve") if has_curve else pd.DataFrame(columns=["epoch"])
    curve = curve.set_index("epoch")
    return curve.set_axis(list(rename_metrics(dict.fromkeys(curve.add_prefix("curve_")))), axis=1)


def find_word_frame(store: CellStore) -> str | None:
    """Return the name of the frame in `store` that has the top words, if there is one."""
    return next((name for name in WORD_FRAMES if name in store.list_frame_names()), None)


@contextmanager
def _warn_on_failure() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        WandB.has_failed = True
        cause = " ".join(str(error).split()).rstrip(".") or repr(error)
        terminal.print_message(
            f"Warning: W&B failed: {cause}. No result is lost. The same command sends what "
            "is missing, and logger.mode=offline needs no login or network."
        )


def _print_sync_command(layout: OutputLayout) -> None:
    directory = layout.wandb_directory.absolute()
    # `wandb sync` finds the offline runs in a directory, and skips those that it has uploaded.
    quote_command = subprocess.list2cmdline if os.name == "nt" else shlex.join
    terminal.print_message(
        f"W&B is offline, and its runs are in {layout.wandb_directory}. To upload them:\n  "
        + quote_command(["wandb", "sync", str(directory)])
    )


def _log_cell(run: wandb.Run, store: CellStore) -> None:
    run.config.update(read_flat_config(store))
    run.define_metric("curve_*", step_metric="epoch")
    # With explicit steps, a resumed run skips the points that it already has.
    for step, point in enumerate(read_curve(store).reset_index().to_dict("records")):
        run.log(point, step=step, commit=True)
    final: dict[str, Any] = {name: row["value"] for name, row in read_named_scores(store).items()}
    if frame_name := find_word_frame(store):
        final["top_words"] = _convert_to_table(store.read_frame(frame_name))
    run.log(final)


def _log_summary(run: wandb.Run, layout: OutputLayout) -> None:
    import wandb

    def read_media(file: Path) -> wandb.Image | wandb.Table:
        if file.suffix == ".png":
            return wandb.Image(str(file))
        frame = pd.read_csv(file, keep_default_na=False, na_values="")  # "null" is a word
        return _convert_to_table(frame)

    run.log({name: read_media(file) for name, file in list_summary_files(layout).items()})


def _convert_to_table(frame: pd.DataFrame) -> wandb.Table:
    import wandb

    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return wandb.Table(columns=list(frame.columns), data=rows, allow_mixed_types=True)


def _hash_strings(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]
