"""A server on loopback with made-up data sets in the layout of French's library."""

import io
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

from mtportfolio.data_sources.french.client import MIRROR


def made_up(columns, dates=None, seed=0):
    """Returns in percent, with two decimals."""
    dates = pd.bdate_range("2020-01-02", periods=60) if dates is None else dates
    values = np.random.default_rng(seed).normal(0.03, 1, (len(dates), len(columns)))
    return pd.DataFrame(values.round(2), dates, columns)


def as_text(percent, date_format="%Y%m%d"):
    """The table, then another that must not be read, between a preamble and a footer."""
    blocks = [
        f"  Average {weights} Weighted Returns -- Daily\n"
        + table.fillna(-99.99).to_csv(date_format=date_format, float_format="%7.2f")
        for weights, table in (("Value", percent), ("Equal", percent + 1))
    ]
    preamble = "Made up for a test’s sake.\n\nMissing data are indicated by -99.99 or -999.\n\n"
    return "\n".join([preamble, *blocks, "Copyright nobody\n"])


def zipped(text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.CSV", text.replace("\n", "\r\n").encode("cp1252"))
    return content.getvalue()


class Library(ThreadingHTTPServer):
    """Serves `files` by name. `fault` is a status code, "cut" or "silent"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.requests, self.fault = {}, [], None
        self.closing = threading.Event()

    def add(self, name, percent, **layout):
        self.files[name] = zipped(as_text(percent, **layout))
        return percent


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name, fault = self.path.removeprefix("/ftp/").removesuffix("_CSV.zip"), self.server.fault
        self.server.requests.append(name)
        if fault == "silent":
            self.server.closing.wait()
        elif isinstance(fault, int) or name not in self.server.files:
            self.send_error(fault or 404)
        else:
            content = self.server.files[name]
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch, tmp_path):
    """An empty library in place of the real one, and an empty cache."""
    with Library() as library:
        threading.Thread(target=library.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(MIRROR, f"http://127.0.0.1:{library.server_port}/ftp/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("MTPORTFOLIO_CACHE", str(tmp_path / "cache"))
        try:
            yield library
        finally:
            library.closing.set()
            library.shutdown()
