"""`ibtop bw`, over Soft-RoCE."""
import re

import pytest

from guest import ADDRESS, run_in_guest
from program import ibtop, rows

SCRIPT = r"""
watched=(env LD_PRELOAD="$BUILD/tests/preload/write_faults.so"
         ASAN_OPTIONS="${ASAN_OPTIONS-}:verify_asan_link_order=0")
connected() { [[ $(rdma resource show qp | grep -c 'type RC state RTS') == 2 ]]; }
sent() { cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }
sent_past() { (($(sent) > $1)); }

# start NAME COMMAND...: captures it in the background. Its own process id is in NAME.pid.
start() { capture "$1" bash -c 'echo $$ >"$0.pid"; exec "$@"' "$@" & }
serve() { local name=$1.server; shift; start "$name" "$@"; await grep -q Waiting "$name.err"; }
signal() { kill -"$1" "$(<"$2.pid")"; }

# pair NAME OPTION...: one whole test, with both sides watched.
pair() {
    serve "$1" "${watched[@]}" ibtop bw --format csv ${RAIL:+--device "$RAIL"}
    capture "$1" "${watched[@]}" ibtop bw "${HOST:-$ADDRESS}" --format csv ${RAIL:+--device "$RAIL"} "${@:2}"
    wait
}

# endless NAME OPTION...: a test that is under way, and would go on for an hour.
endless() {
    serve "$1" ibtop bw --format csv --peer-timeout 8
    start "$1" ibtop bw "$ADDRESS" --format csv --peer-timeout 8 -D 1h -s 4K "${@:2}"
    await sent_past $(($(sent) + 200))
}

pair one-way -s 10000 -n 1003 --burst 40 --signal 10
pair both-ways -s 1 -n 2000 --both-ways --burst 1
pair timed -s 4K -D 1.5
SPOIL_WRITE=49 SPOIL_HOW=flip pair flipped -s 4K -n 50
SPOIL_WRITE=1020 SPOIL_HOW=short pair short -s 4K -n 1024 --both-ways
SPOIL_WRITE=19 SPOIL_HOW=id pair wrong-id -s 4K -n 100 --signal 10

pair spread -s 4K -n 1003 --signal 10 --burst 25 --qps 4 --tos 106 --both-ways
pair levelled -s 4K -D 0.3 --qps 3 --sl 5
HOST=127.0.0.1 RAIL=rxe0 pair met -s 4K -n 1003 --signal 10 --qps 4 --tos 106 --sl 5 --both-ways
HOST=127.0.0.1 RAIL=rxe0/1 SPOIL_WRITE=49 SPOIL_HOW=flip pair met-flipped -s 4K -n 50 --qps 2
SPOIL_REFUSAL=1 pair rejected -D 2h
capture not-met ibtop bw 127.0.0.1 --device rxe0
capture no-device ibtop bw --device mlx5_9
capture no-port ibtop bw --device rxe0:2

serve met-kept ibtop bw --device rxe0 --keep --max-size 1M
capture met-too-large ibtop bw 127.0.0.1 --device rxe0 -s 2M
start met-killed ibtop bw 127.0.0.1 --device rxe0 -D 1h -s 4K
await connected
capture met-busy ibtop bw 127.0.0.1 --device rxe0
signal KILL met-killed
await grep -q 'lost it' met-kept.server.err
capture met-again unprivileged ibtop bw 127.0.0.1 --device rxe0 -n 3
signal TERM met-kept.server
wait

capture absent ibtop bw "$ADDRESS"
capture unreachable ibtop bw 192.0.2.9 --peer-timeout 2
capture no-route ibtop bw 203.0.113.1

serve kept ibtop bw --keep --max-size 1M
capture second-server ibtop bw
capture too-large ibtop bw "$ADDRESS" -s 1048577
capture a-year ibtop bw "$ADDRESS" -D 365d
capture a-years-count ibtop bw "$ADDRESS" -s 1M -n 1000000000000
capture rping-client timeout 60 rping -c -a "$ADDRESS" -p 18516 -C 1
capture text unprivileged ibtop bw "$ADDRESS" -s 1M -n 3
await grep -q 'MB/s' kept.server.out
signal TERM kept.server
wait

serve limited ibtop bw --max-duration 1 --format csv
capture limited ibtop bw "$ADDRESS" -s 4K -n 10000000 --format csv
wait

start rping rping -s -a "$ADDRESS" -p 7174
await sh -c 'rdma resource show cm_id | grep LISTEN'
capture to-rping ibtop bw "$ADDRESS" --port 7174
signal KILL rping
wait

endless stopped --both-ways
capture busy ibtop bw "$ADDRESS"
signal TERM stopped
wait

endless server-killed
signal KILL server-killed.server
wait

endless client-killed
signal KILL client-killed
wait

endless client-frozen
signal STOP client-frozen
await test -e "$OUT/client-frozen.server.status"
signal KILL client-frozen
wait

# Two devices, joined by a cable that loses packets and is then cut.
ip link add near type veth peer name far
for end in near:1 far:2; do
    name=${end%:*}
    ip address add "198.51.100.${end#*:}/24" dev "$name"
    ip link set "$name" up
    echo 1 >"/proc/sys/net/ipv4/conf/$name/accept_local"
    rdma link add "rxe_$name" type rxe netdev "$name"
done
ip rule add priority 2 lookup local
ip rule delete priority 0
ip rule add priority 1 iif lo from 198.51.100.1 lookup 10
ip rule add priority 1 iif lo from 198.51.100.2 lookup 11
ip route add default dev near table 10
ip route add default dev far table 11
# Both addresses are this host's, and its first ARP requests for them go astray.
ip neighbour add 198.51.100.2 dev near lladdr "$(</sys/class/net/far/address)"
ip neighbour add 198.51.100.1 dev far lladdr "$(</sys/class/net/near/address)"
counters() { (cd /sys/class/infiniband/rxe_near/ports/1/hw_counters && grep . -- *); }
resent() { counters | grep 'completer_retry_err:[1-9]' && counters | grep 'rcvd_seq_err:[1-9]'; }

serve lossy ibtop bw --format csv --peer-timeout 60
capture counters-before counters
start lossy ibtop bw 198.51.100.2 --bind 198.51.100.1 --format csv -s 4K -D 1h --burst 8 \
    --peer-timeout 60
await connected
tc qdisc add dev near root netem loss 2%
await resent
tc qdisc delete dev near root
signal TERM lossy
wait
capture counters-after counters

serve cut ibtop bw --peer-timeout 8
start cut ibtop bw 198.51.100.2 --bind 198.51.100.1 --peer-timeout 8 -D 1h -s 4K
await connected
tc qdisc add dev near root netem loss 100%
tc qdisc add dev far root netem loss 100%
wait
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    return run_in_guest(SCRIPT, tmp_path_factory.mktemp("bw"))


def directions(guest, name, status=0):
    return {row["direction"]: row for row in rows(guest.out(name, status))}


def posted(guest, name):
    """Writes, the signalled ones, and the most in flight, as the preloaded library saw them."""
    return tuple(map(int, re.search(r"^posted (\d+) (\d+) (\d+)$", guest.err(name), re.M).groups()))


def failure(guest, name):
    assert guest.out(name, status=1) == ""
    return guest.err(name)


def test_one_way_by_count(guest):
    client, server = directions(guest, "one-way"), directions(guest, "one-way.server")
    assert (list(client), list(server)) == (["tx"], ["rx"])
    expected = {"messages": "1003", "size": "10000", "bytes": "10030000", "completions": "101",
                "wrong_bytes": "0", "device": "rxe0", "port": "1", "peer": ADDRESS}
    for row in client["tx"], server["rx"]:
        assert {name: row[name] for name in expected} == expected
        assert int(row["checked_bytes"]) > 1_000_000
        assert int(row["polls"]) >= 1003 // 40
    assert client["tx"]["total_us"] == server["rx"]["total_us"]


def test_burst_and_signal_rate_reach_the_adapter(guest):
    writes, signalled, in_flight = posted(guest, "one-way")
    assert (writes, signalled) == (1003, 101)
    assert 30 < in_flight <= 40
    assert posted(guest, "one-way.server") == (0, 0, 0)


def test_the_figures_follow_from_one_another(guest):
    row = {name: float(cell) for name, cell in directions(guest, "one-way")["tx"].items()
           if name.endswith(("_us", "_per_s", "gbps", "_share"))}
    assert row["write_us"] == pytest.approx(row["total_us"] / 1003, rel=0.01)
    assert row["mb_per_s"] == pytest.approx(10030000 / row["total_us"], rel=0.01)
    assert row["gbps"] == pytest.approx(row["mb_per_s"] * 8 / 1000, abs=0.001)
    assert row["link_share"] == pytest.approx(row["gbps"] / row["link_gbps"], abs=0.001)


def test_only_the_test_buffer_is_exposed_and_only_to_writes(guest):
    assert "exposed" not in guest.err("one-way")
    [(size, access)] = re.findall(r"^exposed (\d+) (\w+)$", guest.err("one-way.server"), re.M)
    assert access == "write"
    assert 10000 <= int(size) <= 2 << 20


def test_both_ways(guest):
    for name in "both-ways", "both-ways.server":
        assert posted(guest, name) == (2000, 2000, 1)
        assert {way: (row["bytes"], row["checked_bytes"], row["wrong_bytes"])
                for way, row in directions(guest, name).items()} == {
                    "tx": ("2000", "1024", "0"), "rx": ("2000", "1024", "0")}


def test_both_buffers_have_relaxed_ordering(guest):
    assert all(guest.err(name).count("relaxed") == 1 for name in ("one-way", "one-way.server"))


def pairs(guest, name):
    """The service level and class of each queue pair that carried writes, as the kernel has them."""
    return re.findall(r"^pair \d+ (\d+) (\d+)$", guest.err(name), re.M)


@pytest.mark.parametrize("name", ["spread", "spread.server", "met", "met.server"])
def test_queue_pairs_share_the_writes(guest, name):
    assert [tos for _, tos in pairs(guest, name)] == ["106"] * 4
    assert posted(guest, name)[:2] == (1003, 101)
    mtu = "4096"  # the largest that fits the guest's interface
    for row in directions(guest, name).values():
        assert [row[column] for column in ("messages", "checked_bytes", "wrong_bytes", "qps", "mtu")] == [
            "1003", str(2 << 20), "0", "4", mtu]


def test_a_timed_test_on_several_queue_pairs(guest):
    row = directions(guest, "levelled")["tx"]
    assert len(pairs(guest, "levelled")) == 3
    assert (int(row["messages"]), row["wrong_bytes"], row["sl"]) == (posted(guest, "levelled")[0], "0", "5")


def test_a_meeting_over_tcp(guest):
    assert directions(guest, "met")["tx"]["peer"] == "127.0.0.1"
    assert directions(guest, "met-flipped", status=1)["tx"]["wrong_bytes"] == "3"
    assert "it closed the connection" in guest.err("met-kept.server")
    assert "MTU" in guest.out("met-again")


def test_by_duration(guest):
    row = directions(guest, "timed")["tx"]
    writes, signalled, _ = posted(guest, "timed")
    assert float(row["total_us"]) >= 1_500_000
    assert (int(row["messages"]), int(row["completions"])) == (writes, signalled)
    assert signalled == -(-writes // 16)


def test_wrong_data_fails_both_sides(guest):
    assert directions(guest, "flipped", status=1)["tx"]["wrong_bytes"] == "3"
    assert directions(guest, "flipped.server", status=1)["rx"]["wrong_bytes"] == "3"
    assert "wrong data" in guest.err("flipped")


def test_old_data_does_not_pass_for_a_write_that_fell_short(guest):
    found = directions(guest, "short", status=1)
    # A few of the 100 old bytes may equal the new ones by chance.
    assert [90 <= int(found[way]["wrong_bytes"]) <= 100 for way in ("tx", "rx")] == [True, True]


def test_a_wrong_completion_id(guest):
    assert "a completion has the id 1019, where 19 was due" in failure(guest, "wrong-id")


@pytest.mark.parametrize("name, message", [
    ("absent", "192.0.2.1: nothing listens on port 18516"),
    ("unreachable", "192.0.2.9: "),
    ("no-route", "203.0.113.1: no RDMA device reaches it"),
    ("second-server", "port 18516: the port is taken"),
    ("too-large", "refuses messages of more than 1048576 bytes"),
    ("a-year", "refuses tests of more than 3600 s"),
    ("a-years-count", "refuses tests of more than 3600 s"),
    ("to-rping", "speaks another protocol"),
    ("busy", "busy with another test"),
    ("rejected", "set the sysctl arp_ignore=2"),
    ("met-busy", "busy with another test"),
    ("met-too-large", "refuses messages of more than 1048576 bytes"),
    ("not-met", "nothing listens on TCP port 18516"),
    ("no-device", "no RDMA device 'mlx5_9'; it has rxe0"),
    ("no-port", "rxe0:2: it has no such port"),
    ("server-killed", "192.0.2.1: lost it after"),
    ("client-killed.server", "lost it during the test: it closed the connection"),
    ("client-frozen.server", "lost it during the test: it has gone silent"),
    ("cut", "198.51.100.2: lost it after"),
    ("cut.server", "198.51.100.1: "),
])
def test_a_peer_that_fails_gives_a_clear_error(guest, name, message):
    assert message in failure(guest, name)


def test_a_kept_server_outlives_what_it_refuses(guest):
    messages = guest.err("kept.server")
    assert "refused 192.0.2.1: it asks for messages of 1048577 bytes" in messages
    assert "refused 192.0.2.1: it speaks another protocol" in messages
    assert guest.status("rping-client") not in (0, 124)
    assert "3 x 1048576 bytes" in guest.out("kept.server")


def test_a_count_ends_at_the_servers_limit(guest):
    written = int(directions(guest, "limited")["tx"]["messages"])
    assert 0 < written == int(directions(guest, "limited.server")["rx"]["messages"]) < 10000000
    assert "--max-duration ended the test" in guest.err("limited")


def test_the_text_report(guest):
    text = guest.out("text")
    for part in ("3 x 1048576 bytes", "total time", "us a write", "polls", "MB/s", "% of",
                 "retransmissions"):
        assert part in text


def test_a_stopped_test_reports_what_it_did(guest):
    client, server = directions(guest, "stopped"), directions(guest, "stopped.server")
    assert int(client["tx"]["messages"]) == int(server["rx"]["messages"]) > 0
    assert int(client["rx"]["messages"]) == int(server["tx"]["messages"]) > 0


def test_the_ports_counters_show_loss(guest):
    before, after = (dict(line.split(":") for line in guest.out(name).split())
                     for name in ("counters-before", "counters-after"))
    retries = int(after["completer_retry_err"]) - int(before["completer_retry_err"])
    row = directions(guest, "lossy")["tx"]
    assert (row["device"], row["wrong_bytes"]) == ("rxe_near", "0")
    assert int(row["retransmissions"]) == retries > 0
    assert row["xmit_wait"] == ""
    assert int(directions(guest, "lossy.server")["rx"]["out_of_sequence"]) > 0


@pytest.mark.parametrize("arguments, message", [
    ("peer --count 5 --duration 5", "not both"),
    ("peer --burst 8 --signal 9", "--signal 9 is more than --burst 8"),
    ("peer --size 2G", "to 1073741824 bytes"),
    ("peer --duration 0", "--duration"),
    ("peer --keep", "--keep is for the server"),
    ("peer other", "one HOST"),
    ("peer --qps 65", "--qps"),
    ("peer --gid-index 1", "needs --device"),
    ("--size 4K", "--size is for the client"),
    ("--format xml", "xml"),
])
def test_wrong_usage(arguments, message):
    assert message in ibtop("bw", *arguments.split(), status=2).stderr
