"""`ibtop run` over Soft-RoCE, with other people's programs and the cases in tests/tap."""
import pytest

from guest import run_in_guest
from program import rows
from tapped import (EXTENDED, MIXED, MIXED_SHARED, SHARED, Trace, by_opcode, check_access_error,
                    counts, counts_by_opcode)

SCRIPT = r"""
cases=("$BUILD/tests/tap/load" "$BUILD/tests/tap/cases.so")
tapped() { capture "$1" ibtop run --report "$OUT/$1.csv" "${@:2}"; }
cm_listens() { rdma resource show cm_id | grep LISTEN; }
has_lines() { (($(wc -l <"$1") >= $2)); }

# perftest NAME PROGRAM OPTION...
perftest() {
    tapped "$1.server" "${@:2}" -d rxe0 -x 1 -F &
    await listening 18515
    tapped "$1" ${trace:+--trace "$OUT/$1.json"} "${@:2}" -d rxe0 -x 1 -F "$ADDRESS"
    wait
}

trace=yes perftest write ib_write_bw -s 4096 -n 1000
perftest read ib_read_bw -s 2048 -n 300
perftest send ib_send_bw -s 1024 -n 300
perftest datagram ib_send_bw -s 1024 -n 300 -c UD
perftest srq ib_send_bw -s 1024 -n 300 --use-srq
perftest several ib_send_bw -s 1024 -n 200 -q 3

export DAT_OVERRIDE=$TMPDIR/dat.conf
echo 'rxe u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "d0 0" ""' >"$DAT_OVERRIDE"
dtest -P rxe -b 4096 -B 100 >/dev/null &
await listening 15828 # dtest meets its client over TCP first
tapped dtest dtest -P rxe -b 4096 -B 100 -h "$ADDRESS"
wait

tapped rping.server rping -s -a "$ADDRESS" -S 100 -C 5 &
await cm_listens
tapped rping rping -c -a "$ADDRESS" -S 100 -C 5
wait

for each in mixed-0 mixed-1 mixed-8 access-error-0 access-error-1 long-transfer-0; do
    tapped "$each" "${cases[@]}" "${each%-*}" rxe0 "${each##*-}"
done
tapped threads "${cases[@]}" threads rxe0 0 25

mkdir small
mount -t tmpfs -o size=2m tmpfs small
IBTOP_TAP_DIR=small tapped crowd "${cases[@]}" crowd rxe0 0 60

# Root can read every tap. A stranger can read none, and so goes by the sequence numbers.
ibtop -b --view qps -n 0 -d 0.5 >root &
root=$!
setpriv --reuid=4242 --regid=4242 --clear-groups ibtop -b --view qps -n 0 -d 0.5 >stranger &
stranger=$!
has_intervals() { (($(cut -d, -f1 "$1" | uniq | wc -l) >= $2)); }
let_them_look() {
    for file in root stranger; do
        await has_intervals $file $(($(cut -d, -f1 $file | uniq | wc -l) + 3))
    done
}
let_them_look

mkfifo lines
unprivileged ibtop run "${cases[@]}" hold rxe0 0 <lines >hold 2>/dev/null &
program=$!
exec 5>lines
await has_lines hold 1
let_them_look
echo >&5
await has_lines hold 2
let_them_look
# Now it is another user's claim about that process.
segment=(/dev/shm/ibtop-tap.*.*.*)
chown 4243 "${segment[0]}"
capture foreign ibtop -b --view qps -d 0.1
chown 65534 "${segment[0]}"
exec 5>&-
wait $program

# In a pid namespace, with writes that only an empty one announces.
tapped announced sh -c 'exec unshare --pid --fork "$@" <lines' - "${cases[@]}" announced rxe0 0 &
program=$!
exec 5>lines
await has_lines announced.out 1
let_them_look
echo >&5
await has_lines announced.out 2
let_them_look
exec 5>&-
wait $program
let_them_look

ibtop bw --peer-timeout 300 >/dev/null 2>waiting &
server=$!
await grep -q Waiting waiting
tapped bw sh -c 'echo $$ >bw.pid; LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"' \
    "$BUILD/tests/preload/pause_qp.so" \
    ibtop bw "$ADDRESS" -s 8192 -n 500 --signal 10 --format csv --peer-timeout 300 &
client=$!
is_paused() { grep -q stopped "/proc/$(<bw.pid)/status"; }
for _ in before after; do
    await is_paused
    let_them_look
    kill -CONT "$(<bw.pid)"
done
wait $client $server
kill $root $stranger
wait
cp hold root stranger "$OUT"

capture leftovers ls /dev/shm
"""


@pytest.fixture(scope="module", name="guest")
def boot(tmp_path_factory):
    return run_in_guest(SCRIPT, tmp_path_factory.mktemp("guest"))


def report(guest, name):
    guest.out(name)
    return rows(guest.file(f"{name}.csv"))


def test_ib_write_bw(guest):
    assert counts_by_opcode(report(guest, "write")) == {"rdma_write": (1000, 10, 1000, 4096000)}
    assert "1000 messages x 4096 B" in guest.err("write")
    assert not report(guest, "write.server")


def test_traced_ib_write_bw(guest):
    trace = Trace(guest.file("write.json"))
    posts, completions = trace.named("posted"), trace.named("completed")
    assert [(post["args"]["length"], post["args"]["signalled"]) for post in posts] == 10 * (
        99 * [(4096, False)] + [(4096, True)])
    assert [each["args"]["status"] for each in completions] == 10 * [0]
    assert [each["args"]["bytes"] for each in trace.transfers()] == 10 * [409600]
    for first, last, transfer in zip(posts[::100], completions, trace.transfers()):
        assert transfer["dur"] == pytest.approx(last["ts"] - first["ts"], rel=0.2, abs=50000)
    assert [each["args"]["state"] for each in trace.named("state")] == ["INIT", "RTR", "RTS"]
    assert trace.lost == 0


def test_ib_read_bw(guest):
    assert counts_by_opcode(report(guest, "read")) == {"rdma_read": (300, 3, 300, 300 * 2048)}


@pytest.mark.parametrize("name, pairs, each", [("send", 1, 300), ("srq", 1, 300), ("datagram", 1, 300),
                                               ("several", 3, 200)])
def test_ib_send_bw(guest, name, pairs, each):
    sends = [row for row in report(guest, name) if row["opcode"] == "send"]
    assert [counts(row) for row in sends] == pairs * [(each, each // 100, each, each * 1024)]
    receives = report(guest, f"{name}.server")
    assert [(row["opcode"], *counts(row)[2:]) for row in receives] == pairs * [
        ("recv", each, each * 1024)]
    assert bool(receives[0]["srq_requests"]) == (name == "srq")


def test_dtest(guest):
    requests, _, completed, size = counts_by_opcode(report(guest, "dtest"))["rdma_write"]
    assert (requests, completed, size) == (100, 100, 409600)


def test_rping(guest):
    """In each ping the server reads and writes the buffer, and each side sends 16 bytes twice."""
    server, client = (counts_by_opcode(report(guest, name)) for name in ("rping.server", "rping"))
    assert server["rdma_read"] == server["rdma_write"] == (5, 5, 5, 500)
    assert client["recv"][2:] == server["recv"][2:] == (10, 160)
    assert client["send"] == server["send"] == (10, 10, 10, 160)


@pytest.mark.parametrize("style, expected", [(0, MIXED), (EXTENDED, MIXED), (SHARED, MIXED_SHARED)])
def test_programs_that_dlopen_libibverbs(guest, style, expected):
    assert counts_by_opcode(report(guest, f"mixed-{style}")) == expected


@pytest.mark.parametrize("name", ["access-error-0", "access-error-1"])
def test_remote_access_error(guest, name):
    check_access_error(report(guest, name), guest.err(name))


@pytest.mark.parametrize("name, expected", [("long-transfer-0", (1000, 1, 1000, 10000)),
                                            ("threads", (200, 100, 200, 50000))])
def test_writes(guest, name, expected):
    assert counts_by_opcode(report(guest, name)) == {"rdma_write": expected}


def watched(guest, watcher, qpn):
    return [row for row in rows(guest.file(watcher)) if row["qpn"] == qpn]


def total(view, column):
    return sum(int(row[column] or 0) for row in view)


def test_root_sees_a_users_tap_and_a_stranger_does_not(guest):
    pid, qpn = guest.file("hold").split()[:2]
    seen = watched(guest, "root", qpn)
    assert {(row["source"], row["pid"], row["command"]) for row in seen} == {("tap", pid, "load")}
    assert (total(seen, "tx_bytes"), total(seen, "tx_packets")) == (100 * 1000, 100)
    assert {row["source"] for row in watched(guest, "stranger", qpn)} == {"psn"}


def test_a_user_cannot_speak_for_anothers_process(guest):
    qpn = guest.file("hold").split()[1]
    assert [row["source"] for row in guest.rows("foreign") if row["qpn"] == qpn] == ["psn"]


def test_writes_that_an_empty_one_announces_are_not_zero_bytes(guest):
    seen = watched(guest, "root", guest.out("announced").split()[1])
    busy = [row for row in seen if int(row["rx_packets"] or 0)]
    assert total(busy, "rx_packets") == 100
    assert {row["rx_bytes"] for row in busy} == {""}
    receive = by_opcode(report(guest, "announced"))["recv"]
    assert (receive["completed"], receive["bytes"], receive["mb_per_s"]) == ("50", "", "")


def test_a_program_in_a_pid_namespace_keeps_one_pid(guest):
    inner, qpn = guest.out("announced").split()[:2]
    seen = [row for row in watched(guest, "root", qpn) if row["source"] == "tap"]
    assert (inner, seen[0]["state"], seen[-1]["state"]) == ("1", "RTS", "ended")
    (pid,) = {row["pid"] for row in seen}
    assert int(pid) > 1


def test_a_full_file_system_does_not_harm_the_program(guest):
    crowd = report(guest, "crowd")
    assert 0 < len(crowd) < 60
    assert {counts(row) for row in crowd} == {(10, 1, 10, 10000)}
    assert "ran out of room" in guest.err("crowd")


def test_the_tap_the_sequence_numbers_and_bw_agree(guest):
    """A write of 8,192 bytes is two packets. Each of the test's own short messages is one."""
    tap, (own,) = by_opcode(report(guest, "bw")), guest.rows("bw")
    write, messages = tap["rdma_write"], tap["send"]
    assert counts(write) == (500, 50, 500, 500 * 8192)
    assert (own["messages"], own["completions"], own["bytes"]) == ("500", "50", write["bytes"])
    live, by_numbers = (watched(guest, each, write["qpn"]) for each in ("root", "stranger"))
    assert {row["source"] for row in by_numbers} == {"psn"}
    assert total(by_numbers, "tx_packets") == 2 * 500 + int(messages["requests"])
    assert total(live, "tx_bytes") == 500 * 8192 + int(messages["bytes"])


def test_nothing_is_left(guest):
    assert guest.out("leftovers") == ""
