"""`ibtop serve` and `--format prometheus` on the demo fabric, and the files that go with them."""
import re
import socket
from contextlib import ExitStack, suppress

import pytest
from program import IBTOP, ROOT, ibtop, rows, run
from scraping import assert_well_formed, eventually, parse, request, scrape, serving, value

SMALL = ("--demo-adapters", 32)
GET = b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n"


def batch(*options, scenario="mixed"):
    return ibtop("-b", f"--demo={scenario}", *SMALL, "--demo-virtual-clock", *options).stdout


def metrics(*options, **more):
    return batch("--format", "prometheus", *options, **more)


def connect(port):
    """With a small window, so that a page that is not read stays in the server."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", port))
    return client


def read_to_end(client):
    parts = []
    with suppress(ConnectionResetError):
        while part := client.recv(1 << 16):
            parts.append(part)
    return b"".join(parts)


def await_next_sweep(port):
    before = value(scrape(port), "ibtop_sweeps_total")
    eventually(lambda: value(scrape(port), "ibtop_sweeps_total") > before)


@pytest.mark.parametrize("scenario", ["mixed", "hostile-names", "changing"])
def test_promtool_has_nothing_to_say(scenario):
    assert_well_formed(metrics("-n", 12, scenario=scenario))


def test_every_metric_is_documented():
    manual = (ROOT / "docs/exporting.md").read_text()
    for name in parse(metrics("-n", 12)):
        short = re.sub(r"^(ibtop|infiniband_switch|infiniband_hca)_|(uni|multi)cast_", "", name)
        assert f"`{short}`" in manual


def test_findings_and_jobs_agree_with_their_views():
    families = parse(metrics("-n", 8))
    findings = rows(batch("--view", "findings", "-n", 8))
    last = [row for row in findings if row["time"] == findings[-1]["time"]]
    assert {(row["kind"], row["severity"], row["guid"], row["port"]) for row in last} == {
        (labels["kind"], labels["severity"], labels["guid"], labels.get("port", ""))
        for labels, _ in families["ibtop_finding_start_time_seconds"]}
    assert sum(count for _, count in families["ibtop_findings"]) == len(last)

    families = parse(metrics("-n", 3, scenario="bad-cable"))
    jobs = rows(batch("--view", "jobs", "-n", 3, scenario="bad-cable"))
    assert any(int(row["errors"]) for row in jobs)
    for job in {row["job"] for row in jobs}:
        for name, column in (("transmit_bytes", "tx_bytes"), ("errors", "errors")):
            assert value(families, f"ibtop_job_{name}_total", job_id=job) == \
                sum(int(row[column]) for row in jobs if row["job"] == job)


def test_queue_pairs_are_summed_by_process():
    families = parse(metrics("--view", "qps", "-n", 3, scenario="healthy"))
    assert not any(name.startswith("infiniband_") for name in families)
    pairs = rows(batch("--view", "qps", "-n", 3, scenario="healthy"))
    sent = {labels["pid"]: count for labels, count in
            families["ibtop_process_transmit_packets_total"] if "pid" in labels}
    assert any(sent.values())
    for pid, count in sent.items():
        assert count == sum(int(row["tx_packets"] or 0) for row in pairs if row["pid"] == pid)


def test_a_scrape_never_starts_a_sweep():
    with serving(IBTOP, "serve", "--demo", *SMALL, "-d", "1h") as port:
        pages = {request(port) for _ in range(5)}
        assert len(pages) == 1 and value(scrape(port), "ibtop_sweeps_total") == 1
        assert request(port, method="HEAD") == (200, "")
        assert request(port, "/")[0] == 200 and request(port, "/other")[0] == 404
        assert request(port, method="POST")[0] == 405


def test_local_serves_only_this_host():
    with serving(IBTOP, "serve", "--local", "--demo", *SMALL, "-d", 0.1) as port:
        first = scrape(port)
        await_next_sweep(port)
        text = request(port)[1]
    assert_well_formed(text)
    assert "infiniband_" not in text and "ibtop_fabric_up" not in text
    name = "ibtop_local_port_transmit_bytes_total"
    assert sum(count for _, count in parse(text)[name]) > sum(count for _, count in first[name])


def test_dropped_events_are_exported():
    with serving(IBTOP, "serve", "--demo=bad-cable", *SMALL, "-d", 0.1, "--on-event", "true") as port:
        assert eventually(lambda: value(scrape(port), "ibtop_events_dropped_total"))


def test_malformed_and_oversized_requests_are_refused():
    with serving(IBTOP, "serve", "--demo", *SMALL, "-d", 0.1) as port:
        for bad in (b"\xff\x1bnonsense\r\n\r\n", b"GET /" + b"a" * 40000 + b" HTTP/1.1\r\n\r\n",
                    GET[:-2] + b"X: " + b"a" * 40000 + b"\r\n\r\n",
                    b"PUT /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\nab"):
            with connect(port) as client:
                client.sendall(bad)
                assert b" 200 " not in read_to_end(client)
        await_next_sweep(port)


def test_idle_clients_cannot_use_up_the_connections():
    with serving(IBTOP, "serve", "--demo", *SMALL, "-d", 0.1) as port, ExitStack() as stack:
        idle = [stack.enter_context(connect(port)) for _ in range(600)]
        idle[-1].sendall(GET[:20])
        assert request(port, timeout=30)[0] == 200
        await_next_sweep(port)
        assert read_to_end(idle[0]) == b""


def test_a_client_that_does_not_read_delays_nobody_and_is_cut_off():
    with serving(IBTOP, "serve", "--demo=healthy", "--demo-adapters", 1500, "-d", 0.1) as port:
        with connect(port) as client:
            client.sendall(GET)
            length = int(re.search(rb"Content-Length: (\d+)", client.recv(4096))[1])
            seen = set()
            eventually(lambda: seen.add(hash(request(port))) or len(seen) > 5)
            assert len(read_to_end(client)) < length - 4096


@pytest.mark.parametrize("address", ["", "localhost", "127.0.0.1:", "127.0.0.1:70000", "::1:80"])
def test_a_bad_address_is_wrong_usage(address):
    result = ibtop("serve", "--demo", "--listen", address, status=2)
    assert "--listen needs ADDRESS:PORT" in result.stderr


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = ibtop("serve", "--demo", "--listen", address, status=1)
    assert f"cannot listen on {address}: Address already in use" in result.stderr


def test_a_bare_port_means_loopback():
    result = ibtop("serve", "--demo", *SMALL, "--listen", 0, "-n", 1, "-d", 0)
    assert "serving http://127.0.0.1:" in result.stderr


def test_every_alert_passes_a_unit_test():
    folder = ROOT / "scripts/prometheus"
    run("promtool", "test", "rules", "alerts_test.yml", cwd=folder)
    assert set(re.findall(r"alert: (\w+)", (folder / "alerts.yml").read_text())) == \
        set(re.findall(r"alertname: (\w+)", (folder / "alerts_test.yml").read_text()))


@pytest.mark.parametrize("name", ["ibtop-serve", "ibtop-serve-local", "ibtop-record"])
def test_a_unit_is_valid_and_hardened_and_its_command_runs(name, tmp_path):
    text = (ROOT / f"scripts/packaging/systemd/{name}.service").read_text()
    unit = tmp_path / f"{name}.service"
    unit.write_text(text.replace("/usr/bin/ibtop", str(IBTOP)))
    assert name not in run("systemd-analyze", "verify", "--man=no", unit).stderr
    run("systemd-analyze", "security", "--offline=yes", "--threshold=25", unit)

    command = re.search(r"^ExecStart=\S+ (.*)", text, re.MULTILINE)[1]
    extra = "--demo --demo-adapters 32 -n 1 -d 0" + " --listen 0" * ("serve" in name)
    ibtop(*re.sub(r"\$\w+", extra, command).replace("/var/lib/ibtop", str(tmp_path)).split())
