"""Starts `ibtop serve` on loopback, and reads Prometheus's text format."""
import http.client
import re
import subprocess
import time
from contextlib import contextmanager

from program import run


def eventually(probe, seconds=120):
    """The first result of `probe` that is true."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def request(port, path="/metrics", method="GET", timeout=60):
    """The status and the body."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def parse(text):
    """{name: [(labels, value)]}"""
    families = {}
    for line in text.split("\n")[:-1]:
        if not line.startswith("#"):
            name, labels, value = re.fullmatch(r"(\w+)(?:\{(.*)\})? (\S+)", line).groups()
            pairs = re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels or "")
            families.setdefault(name, []).append((dict(pairs), float(value)))
    return families


def value(families, name, **wanted):
    """Of the one series with these labels, or None."""
    found = [number for labels, number in families.get(name, []) if wanted.items() <= labels.items()]
    assert len(found) <= 1
    return found[0] if found else None


def scrape(port):
    status, text = request(port)
    assert status == 200
    return parse(text)


def assert_well_formed(text):
    result = run("promtool", "check", "metrics", input=text)
    assert result.stdout + result.stderr == ""
    series = [line.rsplit(" ", 1)[0] for line in text.split("\n") if not line.startswith("#")]
    assert len(set(series)) == len(series)


@contextmanager
def serving(*command, **options):
    """Runs an `ibtop serve` command on a free port, and gives that port after the first sweep."""
    words = [str(word) for word in (*command, "--listen", "127.0.0.1:0")]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            said = ""
            while not (found := re.search(r"serving http://127.0.0.1:(\d+)/metrics", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            yield int(found[1])
        finally:
            process.terminate()
            said = process.communicate(timeout=60)[1]
        assert process.returncode == 0, said
