"""341 open-ended answers on immigration, from a survey experiment.

From Gadarian and Albertson (2014), as distributed with the R package stm.
"""

import pandas as pd
import rdata

from .download import fetch_file

PATH = "bstewart/stm/raw/87fe168cb3a83cfd690343dadc95478991ad76f5/data/gadarian.RData"
SHA256 = "2de41e3a623a43a70756932aed5b7467013e02ac5f0d7e29dc8b3ff215faacbd"


def load() -> pd.DataFrame:
    """Return the answers: text, treatment and pid_rep.

    `treatment` is 1 if the respondent was asked what makes them anxious about immigration, and 0
    in the control group. `pid_rep` is party identification, from 0 (Democrat) to 1 (Republican).
    """
    answers = rdata.read_rda(fetch_file(PATH, SHA256))["gadarian"].reset_index(drop=True)
    return pd.DataFrame(
        {
            "text": answers["open.ended.response"].astype(str),
            "treatment": answers["treatment"].astype(int),
            "pid_rep": answers["pid_rep"].astype(float),
        }
    )
