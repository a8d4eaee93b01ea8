"""scrape.py TOPOLOGY: how long `ibtop serve` takes to answer, on ibsim with wire.c's timing."""
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from fabric import RIG, WIRE
from measuring import IBTOP, at_most, memory_mib, note

GET = b"GET /metrics HTTP/1.0\r\n\r\n"
GET_GZIP = b"GET /metrics HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n"
DELAY_S, SCRAPES, STALLED_CLIENTS = 2, 5, 200


def scrape(port: int, page: memoryview, get: bytes = GET) -> tuple[float, int]:
    """Seconds and bytes."""
    start, size = time.monotonic(), 0
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(get)
        while count := client.recv_into(page[size:]):
            size += count
    assert b" 200 " in bytes(page[:16]) and size < len(page)
    return time.monotonic() - start, size


def fresh_scrapes(port: int, page: memoryview, get: bytes = GET) -> float:
    """Each is the first after a sweep, so it waits for the page to be made."""
    seconds = []
    for _ in range(SCRAPES):
        time.sleep(1.1 * DELAY_S)
        seconds.append(scrape(port, page, get)[0])
    return statistics.median(seconds)


def server_cpu_seconds(pid: int) -> float:
    """Of the main thread, which serves and also applies each sweep."""
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


def measure(pid: int, port: int) -> None:
    page = memoryview(bytearray(1 << 29))
    size = scrape(port, page)[1]
    note("Series in a scrape", bytes(page[:size]).count(b"} "), "")
    note("Its size", size / 1e6, "MB")
    note("Its size in gzip", scrape(port, page, GET_GZIP)[1] / 1e6, "MB")
    before = server_cpu_seconds(pid)
    alone = fresh_scrapes(port, page)
    at_most("The first scrape after a sweep", alone, 0.5, "s")
    note("The server's CPU time for it, and for the sweep", (server_cpu_seconds(pid) - before) / SCRAPES, "s")
    note("Another scrape of the same sweep", min(scrape(port, page)[0] for _ in range(3)), "s")
    note("A first scrape in gzip / plain", fresh_scrapes(port, page, GET_GZIP) / alone, "x")
    note("Peak memory", memory_mib(pid, "VmHWM"), "MiB")
    with ExitStack() as stack:
        for number in range(STALLED_CLIENTS):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            client.sendall(GET if number % 10 == 0 else GET[:10])
        note(f"A first scrape beside {STALLED_CLIENTS} stalled clients / alone",
             fresh_scrapes(port, page) / alone, "x")


def main() -> None:
    if "FABRIC_DIR" not in os.environ:
        os.execv(RIG, [str(RIG), sys.argv[1], sys.executable, "-B", os.path.abspath(__file__)])
    os.environ["XDG_CACHE_HOME"] = os.path.abspath("user-cache")
    command = [*WIRE, IBTOP, "serve", "-d", str(DELAY_S), "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            announcements = (re.search(r":(\d+)/metrics", line) for line in process.stderr)
            measure(process.pid, int(next(found for found in announcements if found)[1]))
        finally:
            process.terminate()


if __name__ == "__main__":
    main()
