"""`ibtop serve --local`, without privilege, on a real RDMA device."""
from guest import run_in_guest
from scraping import assert_well_formed, parse, value

SCRIPT = r"""
scrape() (
    exec 3<> /dev/tcp/127.0.0.1/9315
    printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
    sed '1,/^\r$/d' <&3 > page
)
counts_the_writer() {
    scrape && grep -q "^ibtop_process_transmit_packets_total{pid=\"$writer\".*} [1-9]" page
}
sent() { cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }

unprivileged ibtop serve --local -d 0.5 &
ib_write_bw -d rxe0 -x 1 -F -s 4096 -D 600 > /dev/null &
await listening 18515
ib_write_bw -d rxe0 -x 1 -F -s 4096 -D 600 "$ADDRESS" > /dev/null &
writer=$!
await counts_the_writer
capture page cat page
capture sent sent
capture writer echo "$writer"
capture listeners ss -Hltn 'sport = 9315'
kill $(jobs -p)
"""


def test_a_running_program_and_its_port_are_exported(tmp_path):
    outputs = run_in_guest(SCRIPT, tmp_path)
    assert_well_formed(outputs.out("page"))
    families = parse(outputs.out("page"))
    packets = value(families, "ibtop_process_transmit_packets_total",
                    pid=outputs.out("writer").strip(), command="ib_write_bw")
    port = value(families, "ibtop_local_port_events_total", device="rxe0", counter="sent_pkts")
    assert packets > 0 and 0 < port <= int(outputs.out("sent"))
    assert value(families, "ibtop_local_port_up", device="rxe0", port="1") == 1
    assert "ibtop_process_transmit_bytes_total" not in families
    assert outputs.out("listeners").split()[3] == "127.0.0.1:9315"
