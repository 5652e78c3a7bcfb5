"""Markers of missing values, such as `NA`, and the columns in which they may be labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mtm.io.cells import (
    describe_literal_option,
    mask_cells,
    reject_cells,
    strip_cells,
    to_mask,
    to_strings,
)

_MARKERS = (
    *("na", "n/a", "n.a.", "n.a", "nan", "null", "(null)", "<na>", "\\n", ".", "-", "--", "–", "—"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),  # spreadsheets
    *("[deleted]", "[removed]"),  # Reddit
)
# "None" is an answer and a party affiliation, so it is missing only among numbers and dates.
_VALUE_MARKERS = (*_MARKERS, "none", "nat")
_PERSONAL_NAMES = ("Na", "Nan")
_MAX_MARKER_LENGTH = 12  # with some padding

# Any one of these makes North America plausible.
_REGION_NAMES = "AFRICA ANZ APAC APJ ASIA EMEA EU EUNE EUROPE EUW LATAM MEA MENA OCE OCEANIA"
# ISO 3166-1, in which NA is Namibia, then UK and the continent codes that it lacks.
_GEOGRAPHIC_CODES = """
    AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS
    BT BV BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE
    EG EH ER ES ET FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM
    HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC
    LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR MS MT MU MV MW MX MY MZ NA
    NC NE NF NG NI NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY QA RE RO RS RU RW
    SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO
    TR TT TV TW TZ UA UG UM US UY UZ VA VC VE VG VI VN VU WF WS YE YT ZA ZM ZW
    UK AN OC
"""
_MIN_GEOGRAPHIC_SHARE = 0.8  # about half of the US state codes are also country codes


def mask_listed_values(cells: pd.Series, missing: Sequence[str]) -> pd.Series:
    """Return the strings `cells` without those in `missing`. Case and a final `.0` are ignored."""

    def normalize_values(values: pd.Series) -> pd.Series:
        return values.str.strip().str.lower().str.replace(r"(\d)\.0+$", r"\1", regex=True)

    listed = normalize_values(pd.Series(missing, dtype="str"))
    return mask_cells(cells, normalize_values(cells).isin(listed))


def mask_value_markers(series: pd.Series) -> pd.Series:
    """Return `series` as stripped strings, without what marks a missing number or date."""
    cells = strip_cells(series)
    return mask_cells(cells, _find_markers(to_strings(cells), _VALUE_MARKERS))


def normalize_value(cell: object) -> str:
    """Return one `cell` stripped and in lower case, or "" if it marks a missing number or date."""
    value = "" if cell is None else str(cell).strip().lower()
    return "" if value in _VALUE_MARKERS else value


def find_markers(series: pd.Series) -> np.ndarray:
    """Return a mask of the cells of `series`, which are texts or labels, that are markers."""
    return _find_markers(to_strings(series), _MARKERS, exceptions=_PERSONAL_NAMES)


def mask_label_markers(labels: pd.Series) -> pd.Series:
    """Return `labels` without markers, except those that are plausible among the other labels."""
    is_missing = find_markers(labels)
    if is_missing.any():
        strings = to_strings(strip_cells(labels))
        is_missing &= ~_find_geographic_na(strings)
        if _find_values(strings, ["+"]).any():
            is_missing &= ~_find_values(strings, ["-", "--"])
    return mask_cells(labels, is_missing)


def reject_ambiguous_markers(labels: pd.Series) -> None:
    """Raise `InputError` if `NA` in `labels` may be North America or Namibia."""
    reject_cells(
        labels,
        _find_geographic_na(to_strings(strip_cells(labels))),
        "may be a code, as for North America or Namibia, or a missing value. If it is missing, "
        'read the file with missing="NA" (command line: data.missing=NA). If it is a label, pass '
        + describe_literal_option(labels.name),
    )


def _find_markers(
    strings: pa.Array, markers: Sequence[str], exceptions: Sequence[str] = ()
) -> np.ndarray:
    is_marker = to_mask(pc.less_equal(pc.binary_length(strings), _MAX_MARKER_LENGTH))
    short = strings.filter(is_marker)
    distinct = short.unique()
    stripped = pc.utf8_trim_whitespace(distinct)
    is_listed = _find_values(pc.ascii_lower(stripped), markers) & ~_find_values(
        stripped, exceptions
    )
    is_marker[is_marker] = is_listed.any() and to_mask(pc.is_in(short, distinct.filter(is_listed)))
    return is_marker


def _find_values(strings: pa.Array, values: Sequence[str]) -> np.ndarray:
    return to_mask(pc.is_in(strings, pa.array(values, strings.type)))


def _find_geographic_na(strings: pa.Array) -> np.ndarray:
    is_na = _find_values(strings, ["NA", "na"])
    if not is_na.any():
        return is_na
    distinct = strings.unique().drop_null()
    others = pc.ascii_upper(distinct.filter(~_find_values(pc.ascii_lower(distinct), _MARKERS)))
    code_count = _find_values(others, _GEOGRAPHIC_CODES.split()).sum()
    has_region = _find_values(others, _REGION_NAMES.split()).any()
    return is_na & (has_region or 0 < _MIN_GEOGRAPHIC_SHARE * len(others) <= code_count)
