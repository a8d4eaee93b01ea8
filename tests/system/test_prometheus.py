"""A real Prometheus scrapes `ibtop serve` on ibsim, and on the demo for what ibsim lacks."""
import json
import re
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from program import IBTOP, ROOT
from scraping import assert_well_formed, eventually, request, serving
from subnet import LEAF1, LEAF2, adapter, guid_text, subnet


@contextmanager
def prometheus(folder, *targets):
    """Gives its port. Version 2.42 does not tell which one it took, so choose a free one."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(ROOT / "scripts/prometheus/alerts.yml")],
        "scrape_configs": [{"job_name": "ibtop", "static_configs": [
            {"targets": [f"127.0.0.1:{target}" for target in targets]}]}]}))
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
               f"--web.listen-address=127.0.0.1:{port}", "--log.level=warn"]

    def is_ready():
        assert process.poll() is None
        try:
            return request(port, "/-/ready")[0] == 200
        except ConnectionError:
            return False

    with subprocess.Popen(command, cwd=folder) as process:
        try:
            eventually(is_ready)
            yield port
        finally:
            process.kill()


class Site:
    def __init__(self, fabric, exporter, database):
        self.fabric, self.exporter, self.database = fabric, exporter, database

    def query(self, expression):
        status, text = request(self.database, "/api/v1/query?" + urlencode({"query": expression}))
        assert status == 200, text
        return [(each["metric"], float(each["value"][1]))
                for each in json.loads(text)["data"]["result"]]

    def await_value(self, expression, expected):
        eventually(lambda: [number for _, number in self.query(expression)] == [expected])


@pytest.fixture(name="site", scope="module")
def site_fixture(tmp_path_factory):
    with subnet() as fabric, \
            serving("on-fabric", IBTOP, "serve", "-d", 0.25, **fabric.options()) as exporter, \
            serving(IBTOP, "serve", "--demo", "--demo-adapters", 32, "-d", 0.25) as demo, \
            prometheus(tmp_path_factory.mktemp("prometheus"), exporter, demo) as database:
        yield Site(fabric, exporter, database)


def at(guid, port):
    return f'{{guid="{guid_text(guid)}",port="{port}"}}'


def test_a_query_returns_the_planted_errors_even_across_a_clear(site):
    series = "infiniband_switch_port_symbol_error_total" + at(LEAF1, 3)
    site.await_value(series, 0)
    site.fabric.set(LEAF1, 3, SymbolErrorCounter=77)
    site.await_value(series, 77)
    site.fabric.set(LEAF1, 3, SymbolErrorCounter=5)
    site.await_value(series, 82)
    assert site.fabric.perfquery(guid_text(LEAF1), 3, "-G")["SymbolErrorCounter"] == 5


def test_series_join_as_they_do_with_infiniband_exporter(site):
    host = adapter(2, 1)
    site.fabric.set(host, 1, PortRcvErrors=9)
    joined = (f"infiniband_hca_port_receive_errors_total{at(host, 1)} * on (guid, port) "
              "group_left (hca, uplink, uplink_port) infiniband_hca_uplink_info")
    site.await_value(joined, 9)
    labels = site.query(joined)[0][0]
    assert (labels["hca"], labels["uplink"], labels["uplink_port"]) == \
        ("node2 mlx5_1", "MF0;leaf1:MQM8700/U1", "4")
    site.await_value("infiniband_switch_port_rate_bytes_per_second" + at(LEAF1, 4), 200e9 / 8)


def test_a_pulled_cable_is_down_and_its_far_end_has_no_counters(site):
    site.await_value("ibtop_port_up" + at(LEAF2, 1), 1)
    site.fabric.say("Unlink " + site.fabric.place(LEAF2, 1))
    site.await_value("ibtop_port_up" + at(LEAF2, 1), 0)
    site.await_value(f"absent(infiniband_hca_port_symbol_error_total{at(adapter(3, 0), 1)})", 1)
    assert_well_formed(request(site.exporter)[1])


def test_every_query_of_the_dashboard_runs_and_its_metrics_exist(site):
    dashboard = json.loads((ROOT / "scripts/prometheus/dashboard.json").read_text())
    for panel in dashboard["panels"]:
        queries = [target["expr"].replace("$instance", ".*").replace("$__rate_interval", "1m")
                   for target in panel["targets"]]
        for name in re.findall(r"\b(?:ibtop|infiniband)_\w+", " ".join(queries)):
            assert eventually(lambda name=name: site.query(name)), name
        assert eventually(lambda queries=queries: any([site.query(each) for each in queries]))


def test_every_alert_is_evaluated_on_metrics_that_exist(site):
    def rules():
        groups = json.loads(request(site.database, "/api/v1/rules")[1])["data"]["groups"]
        return [rule for group in groups for rule in group["rules"]]
    site.fabric.set(LEAF1, 2, PortXmitDiscards=65535)
    assert eventually(lambda: {rule["health"] for rule in rules()} == {"ok"})
    for name in re.findall(r"\b(?:ibtop|infiniband)_\w+", " ".join(r["query"] for r in rules())):
        assert eventually(lambda name=name: site.query(name)), name
