"""`ibtop bw` against ib_write_bw, in turns in one guest. It fails below 90%."""
import statistics
import sys
import tempfile

from guest import run_in_guest

TARGET = 0.9
ROUNDS = 5
COUNTS = {4096: 10000, 65536: 2000}

SCRIPT = r"""
measure() {
    local size=$1 count=$2 name=$1-$3
    local theirs=(ib_write_bw -d rxe0 -x 1 -F --report_gbits --noPeak -s "$size" -n "$count")
    "${theirs[@]}" >/dev/null &
    await listening 18515
    capture "theirs-$name" "${theirs[@]}" --output=bandwidth "$ADDRESS"
    wait
    capture "server-$name" ibtop bw &
    await grep -q Waiting "server-$name.err"
    capture "ours-$name" ibtop bw "$ADDRESS" --format csv -s "$size" -n "$count"
    wait
}
"""


def main():
    runs = "".join(f"measure {size} {count} {turn}\n"
                   for size, count in COUNTS.items() for turn in range(ROUNDS))
    print(f"RDMA writes over Soft-RoCE, the median of {ROUNDS} turns")
    print(f"{'size':>8} {'ibtop bw Gb/s':>14} {'ib_write_bw Gb/s':>17} {'ratio':>6}")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        guest = run_in_guest(SCRIPT + runs, folder)
        for size in COUNTS:
            names = [f"{size}-{turn}" for turn in range(ROUNDS)]
            ours = statistics.median(float(guest.rows(f"ours-{name}")[0]["gbps"]) for name in names)
            theirs = statistics.median(float(guest.out(f"theirs-{name}").split()[-1])
                                       for name in names)
            ratios.append(ours / theirs)
            print(f"{size:>8} {ours:>14.3f} {theirs:>17.3f} {ratios[-1]:>6.2f}")
    if min(ratios) < TARGET:
        sys.exit(f"ibtop bw is below {TARGET:.0%} of ib_write_bw")


if __name__ == "__main__":
    main()
