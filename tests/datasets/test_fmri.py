import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pooch
import pytest

from icsl_plugin.datasets import fetch_fmri_rhyming, fmri
from icsl_plugin.errors import DataError

CONTENT = b"LOCC\tI\n1.5\t0\n2.5\t1\n"
NAME = "sub001.cent-table.9.continuous.txt"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """One subject's file, on a local server that stands in for GitHub. The cache is empty."""
    path = tmp_path / "site" / "fmri_rhyming" / NAME
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=path.parent))
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(fmri, "_URL", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setattr(fmri, "_SHA256", {"sub001": hashlib.sha256(CONTENT).hexdigest()})
    monkeypatch.setattr(pooch, "os_cache", lambda project: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("ICSL_DATA_DIR", raising=False)
    yield path
    server.shutdown()
    server.server_close()


def test_downloads_once_and_then_uses_the_cache(published):
    assert fetch_fmri_rhyming().data["sub001"]["LOCC"].tolist() == [1.5, 2.5]
    published.unlink()
    assert fetch_fmri_rhyming().data["sub001"]["LOCC"].tolist() == [1.5, 2.5]


def test_the_users_folder_comes_first_and_is_checked(published, tmp_path, monkeypatch):
    monkeypatch.setenv("ICSL_DATA_DIR", str(tmp_path / "site"))
    assert list(fetch_fmri_rhyming().data) == ["sub001"]
    assert not (tmp_path / "cache").exists()
    published.write_bytes(CONTENT[:-4])
    with pytest.raises(DataError, match=f"{NAME} differs from the published file"):
        fetch_fmri_rhyming()


def test_a_damaged_download_is_not_kept(published, tmp_path):
    published.write_bytes(CONTENT[:-4])
    with pytest.raises(DataError, match="SHA256"):
        fetch_fmri_rhyming()
    assert not list((tmp_path / "cache" / "fmri_rhyming").iterdir())


def test_a_failed_download_says_which_files_to_put_where(published, tmp_path, monkeypatch):
    published.unlink()
    with pytest.raises(DataError, match=f"get {NAME} from http.*fmri_rhyming.*ICSL_DATA_DIR"):
        fetch_fmri_rhyming()
    monkeypatch.setenv("ICSL_DATA_DIR", str(tmp_path))
    with pytest.raises(DataError) as error:
        fetch_fmri_rhyming()
    assert str(tmp_path / "fmri_rhyming") in str(error.value)


def test_the_real_files(real_data):
    real_data("fmri_rhyming")
    tables = list(fetch_fmri_rhyming().data.values())
    assert [table.shape for table in tables] == [(160, 9)] * 9
    assert all(table["I"].equals(tables[0]["I"]) for table in tables)
