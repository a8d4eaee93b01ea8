"""The demo's options, and what the whole program makes of it."""
import pytest

from program import ibtop, rows


def demo(*arguments, **options):
    return ibtop("-b", "--demo-virtual-clock", *arguments, **options)


@pytest.mark.parametrize("adapters", [2, 37, 400, 6000])
def test_the_size_is_as_asked_and_every_port_answers(adapters):
    [row] = rows(demo("--demo=healthy", "--demo-adapters", adapters, "--view", "summary").stdout)
    assert int(row["adapters"]) == adapters
    assert row["ports_read"] == row["ports"]


def test_a_seed_repeats_its_run_and_another_does_not():
    runs = [demo("--demo=changing", "--demo-adapters=40", "-n20", "--demo-seed", seed).stdout
            for seed in (5, 5, 6)]
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.parametrize("clock", [["--demo-virtual-clock", "-n5"], ["-d0.01", "-n20"]])
def test_a_full_link_shows_its_rate_and_never_more(clock):
    ports = rows(ibtop("-b", "--demo=congestion-root", "--demo-adapters=100", *clock).stdout)
    shares = [float(port["tx_gbps"]) / {"NDR": 400, "HDR": 200}[port["speed"]] for port in ports]
    assert 0.97 < max(shares) < 0.99


def test_the_host_has_eight_rails_with_queue_pairs_of_both_sources():
    assert len(rows(demo("--demo", "--view", "local").stdout)) == 8
    pairs = [row for row in rows(demo("--demo=healthy", "--view", "qps").stdout) if row["qpn"]]
    assert {pair["source"] for pair in pairs} == {"psn", "tap"}
    assert all(int(pair["tx_packets"]) > 0 for pair in pairs)


@pytest.mark.parametrize("scenario, stalled", [("mixed", {"448"}), ("healthy", set())])
def test_only_the_mixed_scenario_has_a_stalled_queue_pair(scenario, stalled):
    pairs = rows(demo(f"--demo={scenario}", "--view", "qps", "-n", "4").stdout)
    assert {pair["qpn"] for pair in pairs if pair["condition"] == "stalled" and not pair["job"]} == stalled


def test_an_unknown_scenario_lists_the_choices():
    message = demo("--demo=nonsense", status=2).stderr
    assert all(word in message for word in ("nonsense", "mixed", "slow-receiver", "quiet"))


@pytest.mark.parametrize("arguments, cause", [(["--demo-adapters=50"], "needs --demo"),
                                              (["--demo", "--demo-adapters=44001"], "44000")])
def test_wrong_usage_names_its_cause(arguments, cause):
    assert cause in ibtop("-b", *arguments, status=2).stderr
