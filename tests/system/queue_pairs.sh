#!/bin/bash
# What test_queue_pairs.py runs in the guest, after the prelude of guest.py.

tracing=/sys/kernel/tracing
declare -A watchers

intervals() { cut -d, -f1 "$1.csv" | uniq | wc -l; }
has_intervals() { (($(intervals "$1") >= $2)); }

# watch NAME OPTION...: prints a view to NAME.csv from now on, until `unwatch NAME`.
watch() {
    : >"$1.csv"
    ibtop -b -n 0 -d 0.7 "${@:2}" >"$1.csv" 2>"$1.err" 7>&- &
    watchers[$1]=$!
    await has_intervals "$1" 2
}

unwatch() {
    await has_intervals "$1" $(($(intervals "$1") + 3))
    kill "${watchers[$1]}"
    wait "${watchers[$1]}"
    cp "$1".{csv,err} "$OUT"
}

# hold NAME COMMAND...: starts held_pair, which takes orders on descriptor 7, until `release NAME`.
hold() {
    mkfifo "$1.in"
    "${@:2}" <"$1.in" >"$1.log" &
    holder=$!
    exec 7>"$1.in"
    await grep -q ready "$1.log"
}

release() {
    exec 7>&-
    wait "$holder"
    cp "$1.log" "$OUT"
}

running_perftest() {
    local perftest=(ib_write_bw -d rxe0 -x 1 -F -s 4096 -t 4 -Q 1 -u 20 -n 100000000) server client
    "${perftest[@]}" >/dev/null &
    server=$!
    await listening 18515
    "${perftest[@]}" "$ADDRESS" >/dev/null &
    client=$!
    echo "$server $client" >"$OUT/perftest.pids"
    await grep ... /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts
    capture perftest ibtop -b --view qps -n 2
    capture perftest-unprivileged unprivileged ibtop -b --view qps -n 2
    capture processes ibtop -b --view qps-by-process
    capture local unprivileged ibtop -b --view local
    kill "$server" "$client"
    wait "$server" "$client"
}

exact_count() {
    hold exact "$PROGRAMS/held_pair" rxe0 rxe0
    watch exact --view qps
    echo 200 65536 >&7
    await grep -q "done" exact.log
    unwatch exact
    release exact
}

replays_intervals() {
    ibtop -b --view qps -n 0 --replay spaced.ibtop -o time --top 1 >spaced.csv
    has_intervals spaced $(($1 + 1))
}

many_queue_pairs() {
    hold many env SPARE_PAIRS=1500 "$PROGRAMS/held_pair" rxe0 rxe0
    capture many ibtop -b --view qps -d 0
    capture many-by-iproute2 rdma --json resource show qp
    ibtop record --local -n 0 -d 0.5 spaced.ibtop 7>&- &
    local recorder=$!
    await replays_intervals 2
    echo 200 65536 >&7
    await grep -q "done" many.log
    replays_intervals 2
    await replays_intervals $(($(intervals spaced) + 1))
    kill $recorder
    wait $recorder
    capture spaced ibtop -b --view qps -n 0 --replay spaced.ibtop
    capture spaced-ports ibtop -b --view local -n 0 --replay spaced.ibtop
    capture spaced-metrics ibtop -b --view local -n 0 --replay spaced.ibtop --format prometheus
    release many
}

both_ends_connected() { (($(rdma resource show qp | grep -c 'RC state RTS') == 2)); }

connection_manager() {
    local server
    rping -s -a "$ADDRESS" -p 7000 >/dev/null 2>&1 &
    server=$!
    await bash -c 'rdma resource show cm_id | grep LISTEN'
    rping -c -a "$ADDRESS" -p 7000 >/dev/null 2>&1 &
    await both_ends_connected
    capture peers ibtop -b --view qps-by-peer
    kill "$server" $!
    wait "$server" $!
}

screen_shows() { tmux capture-pane -p >screen && grep -q "$1" screen; }

without_a_fabric() {
    capture no-fabric ibtop -b
    hold live "$PROGRAMS/held_pair" rxe0 rxe0
    tmux new-session -d -x 200 -y 30 ibtop 7>&-
    await screen_shows QPs
    tmux send-keys 5
    await screen_shows held_pair
    cp screen "$OUT/screen"
    tmux send-keys B
    await screen_shows "counter set"
    tmux send-keys y
    await screen_shows "cannot bind"
    cp screen "$OUT/screen-after-binding"
    tmux kill-server
    release live
}

tracing_state() { (cd $tracing && grep -r '' set_event instances --include=set_event; ls instances); }

real_tracepoints() {
    capture trace-unprivileged unprivileged ibtop -b --view qps --kernel-trace
    watch killed --view qps --kernel-trace
    kill -KILL "${watchers[killed]}"
    wait "${watchers[killed]}"
    capture tracing-after-kill cat $tracing/instances/*/tracing_on
    watch real --view qps --kernel-trace
    capture tracing-during tracing_state
    unwatch real
    capture tracing-after tracing_state
}

# Nothing here fires rdmavt's events, so probes take their names, with fields in another order.
probed_tracepoints() {
    busybox rmmod rdmavt
    capture trace-without-rdmavt ibtop -b --view qps --kernel-trace
    cp "$PROGRAMS/held_pair" .
    local entry='dev=\"rxe0":string wr_id=+0(%si):u64 status=+8(%si):u32 opcode=+12(%si):u32'
    local post='wr_id=%di:u64 qpn=%si:u32 length=%dx:u32 send_flags=%cx:u32 dev=+0(%r8):string'
    local zeros='opcode=\0:u32 head=\0:u32 last=\0:u32 size=\0:u32'
    echo "p:rvt_cq/rvt_cq_enter rxe_cq_post $entry length=+20(%si):u32" >>$tracing/kprobe_events
    echo "p:rvt_tx/rvt_post_one_wr $PWD/held_pair:$(./held_pair --probe) $post $zeros" \
        >>$tracing/uprobe_events
    capture trace-without-field ibtop -b --view qps --kernel-trace
    : >$tracing/kprobe_events
    echo "p:rvt_cq/rvt_cq_enter rxe_cq_post $entry length=+20(%si):u32 qpn=+28(%si):u32" \
        >>$tracing/kprobe_events

    hold probed ./held_pair rxe0 rxe0
    watch probed --view qps --kernel-trace -o +requests
    echo 1 8 >&7
    await grep -q rdmavt probed.csv
    echo 205 5000 >&7
    await awk '/done/ { n++ } END { exit n < 2 }' probed.log
    unwatch probed
    release probed
}

# Both ends are local, so each must be told to accept the other's address and where to find it.
join_two_devices() {
    local end
    ip link add v1 address 2:0:0:0:0:1 mtu 9000 type veth peer v2 address 2:0:0:0:0:2 mtu 9000
    for end in 1 2; do
        echo 1 >/proc/sys/net/ipv4/conf/v$end/accept_local
        ip address add 198.51.100.$end/24 dev v$end
        ip link set v$end up
        ip neighbour add 198.51.100.$((3 - end)) lladdr 2:0:0:0:0:$((3 - end)) dev v$end
        rdma link add rxe$end type rxe netdev v$end
    done
}

loss_and_a_cut() {
    local retries=/sys/class/infiniband/rxe1/ports/1/hw_counters/completer_retry_err
    join_two_devices
    hold cut ibtop run -- "$PROGRAMS/held_pair" rxe1 rxe2 19
    watch loss --view local
    tc qdisc add dev v1 root handle 1: netem loss 2%
    echo 40 65536 >&7
    await grep -q "done" cut.log
    unwatch loss
    cp $retries "$OUT/retries"

    watch cut --view qps
    tc qdisc change dev v1 root handle 1: netem loss 100%
    echo 10 4096 >&7
    await grep -q ,failed, cut.csv
    unwatch cut
    release cut
}

running_perftest
exact_count
connection_manager
many_queue_pairs
without_a_fabric
real_tracepoints
probed_tracepoints
loss_and_a_cut
