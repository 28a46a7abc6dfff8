"""The named sets, and their download from a server on this machine."""

import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pooch
import pytest

from sparseda import InputError
from sparseda.io import load, named, read


@pytest.mark.parametrize("name", ["prostate", "srbct"])
def test_named_sets_equal_the_published_arrays(named_sets, real, name):
    data = load(name)
    for field, expected in real(name).items():
        assert np.array_equal(getattr(data, field), expected), field


def test_bundled_sets():
    assert (read("Wine").X.shape, set(load("breast_cancer").y)) == ((178, 13), {"benign", "malignant"})
    with pytest.raises(InputError, match="choose from prostate"):
        load("iris")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server that stands in for the host; its `file` is where it looks for the prostate set."""
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(named, "HOST", f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("SPARSEDA_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        http.file = tmp_path / named.FILES["prostate.RData"][0] / "prostate.RData"
        http.file.parent.mkdir(parents=True)
        yield http
        http.shutdown()


def test_one_download_then_the_cache(named_sets, server):
    server.file.write_bytes((named_sets / "prostate.RData").read_bytes())
    first = load("prostate")
    server.file.unlink()
    assert first.X.shape == (102, 6033)
    assert np.array_equal(load("prostate").X, first.X)


def test_a_wrong_file_is_refused_and_not_kept(server, tmp_path):
    server.file.write_bytes(b"other")
    with pytest.raises(InputError, match=r"could not download .*fails its checksum"):
        load("prostate")
    assert not list((tmp_path / "cache").iterdir())
    server.file.rename(tmp_path / "prostate.RData")
    with pytest.raises(InputError, match="fails its checksum; delete it"):
        load("prostate")


def test_offline(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"could not download .*ConnectionError.*SPARSEDA_DATA"):
        load("prostate")


def test_importing_io_loads_no_heavy_library():
    code = (
        "import sys, sparseda.io; print({'pandas', 'pooch', 'rdata', 'numba', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
