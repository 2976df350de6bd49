"""Downloading a data set from French's library, with a cause for each failure."""

import io
import os
import zipfile
import zlib
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import pandas as pd

from mtportfolio.data_sources.caching import DownloadError
from mtportfolio.data_sources.files.read import read_file
from mtportfolio.data_sources.french.universes import UNIVERSES
from mtportfolio.data_sources.limits import check_bytes
from mtportfolio.errors import InputError
from mtportfolio.notices import collecting
from mtportfolio.options import ReadingOptions

LIBRARY = "https://mba.tuck.dartmouth.edu/pages/faculty/ken.french/ftp"
MIRROR = "MTPORTFOLIO_FRENCH_URL"  # The environment variable that replaces that address
SILENCE_SECONDS = 30.0
TOTAL_SECONDS = 300.0
_BLOCK_BYTES = 4096  # Small, so that a slow download meets its deadline
MAX_BYTES = 500 * 10**6
_COMMON_NAMES = [
    *(name for universe in UNIVERSES.values() for name in universe.data_sets.values()),
    *(
        name + frequency
        for name in (
            "F-F_Research_Data_Factors",
            "F-F_Research_Data_5_Factors_2x3",
            "F-F_Momentum_Factor",
            "25_Portfolios_5x5",
            *(f"{count}_Industry_Portfolios" for count in (5, 10, 12, 17, 30, 38, 48, 49)),
        )
        for frequency in ("", "_daily")
    ),
]


def fetch_percent(name: str) -> pd.DataFrame:
    """A data set's first table, which holds its value-weighted returns in percent."""
    text = _unpacked(_download(name), name)
    # The reader's notices are about a file that the user never sees.
    with TemporaryDirectory() as folder, collecting():
        path = Path(folder, f"{name}.csv")
        path.write_bytes(text.encode())
        try:
            panel = read_file(path, ReadingOptions())
        except InputError:
            panel = None
    if panel is None or panel.kind != "percent" or not panel.dated:
        raise DownloadError("French's library sent a file with no dated table of returns")
    return panel.values


def _download(name: str) -> bytes:
    import requests

    url = f"{(os.environ.get(MIRROR) or LIBRARY).rstrip('/')}/{name}_CSV.zip"
    content = bytearray()
    deadline = monotonic() + TOTAL_SECONDS
    try:
        with requests.get(url, stream=True, timeout=SILENCE_SECONDS) as reply:
            if reply.status_code == requests.codes.not_found:
                raise _unknown(name, url)
            if not reply.ok:
                raise DownloadError(f"French's library answered with error {reply.status_code}")
            for block in reply.iter_content(_BLOCK_BYTES):
                content += block
                check_bytes(url, len(content), MAX_BYTES)
                if monotonic() > deadline:
                    raise DownloadError(f"The download took over {TOTAL_SECONDS:g} seconds")
    except requests.exceptions.ChunkedEncodingError:
        raise DownloadError("The download from French's library was cut short") from None
    except (requests.ConnectionError, requests.Timeout):
        raise DownloadError(
            f"French's library could not be reached at {url}: the connection failed or timed out"
        ) from None
    except requests.RequestException as error:
        raise DownloadError(
            f"The request for {url} failed ({type(error).__name__}; see {MIRROR} if you set it)"
        ) from None
    return bytes(content)


def _unknown(name: str, url: str) -> InputError:
    close = get_close_matches(name, [one for one in _COMMON_NAMES if one != name], n=1)
    hint = f" Did you mean french:{close[0]}?" if close else ""
    return InputError(
        f"Unknown data set {name!r}: there is nothing at {url}.{hint} Give the name of a CSV "
        "download on the library's page, without _CSV.zip."
    )


def _unpacked(content: bytes, name: str) -> str:
    if not content.startswith(b"PK"):
        raise DownloadError(
            "French's library sent an error page, or something else than a zip file"
        )
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = [one for one in archive.infolist() if one.filename.lower().endswith(".csv")]
            if len(parts) != 1:
                raise DownloadError(f"The zip file holds {len(parts)} CSV files, and not one")
            check_bytes(f"french:{name}, unpacked,", parts[0].file_size, MAX_BYTES)
            return archive.read(parts[0]).decode("latin-1")  # Only preambles are not ASCII.
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise DownloadError("The download from French's library was cut short or damaged") from None
