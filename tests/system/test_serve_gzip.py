"""/metrics is compressed for a client that asks, and for no other."""
import gzip
import http.client
from contextlib import closing

import pytest

from program import IBTOP
from scraping import serving


@pytest.fixture(name="port", scope="module")
def port_fixture():
    with serving(IBTOP, "serve", "--demo", "--demo-adapters", 32, "-d", 3600) as port:
        yield port


def get(port, accepted):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.putrequest("GET", "/metrics", skip_accept_encoding=True)
        if accepted is not None:
            connection.putheader("Accept-Encoding", accepted)
        connection.endheaders()
        response = connection.getresponse()
        assert response.status == 200
        return response.headers, response.read()


def ports_series(page):
    """What stays the same until the next sweep."""
    return [line for line in page.splitlines() if line.startswith(b"infiniband_")]


@pytest.mark.parametrize("accepted", ["gzip", "deflate, GZIP, br", "zstd;q=1.0,gzip ; q=0.5", "br;q=0, gzip"])
def test_a_client_that_asks_gets_the_same_page_in_gzip(port, accepted):
    headers, body = get(port, accepted)
    assert (headers["Content-Encoding"], headers["Vary"]) == ("gzip", "Accept-Encoding")
    plain = get(port, None)[1]
    assert ports_series(gzip.decompress(body)) == ports_series(plain) != []
    assert len(body) < len(plain) / 5


@pytest.mark.parametrize("accepted", [None, "", "identity", "br", "gzip;q=0", "br, gzip; q=0.000", "gzipped", ",;,"])
def test_any_other_client_gets_text(port, accepted):
    headers, body = get(port, accepted)
    assert "Content-Encoding" not in headers and ports_series(body)
