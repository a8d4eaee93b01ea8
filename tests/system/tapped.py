"""What the cases in tests/tap do, worked out from their source, on any provider."""
import json

EXTENDED, DIRECT, ALL_FIELDS, SHARED, SIGNAL_ALL, THREADED, PLAIN, UNORDERED = 1, 2, 4, 8, 16, 32, 64, 128

# Requests, signalled, completed and bytes, by opcode.
MIXED = {
    "rdma_write": (100, 10, 100, 100 * 1000),
    "rdma_read": (7, 7, 7, 7 * 512),
    "send": (20, 1, 20, 15 * 64 + 5 * 3000),
    "atomic": (3, 3, 3, 3 * 8),
    "recv": (22, 22, 20, 15 * 64 + 5 * 3000),
}
MIXED_SHARED = {**MIXED, "recv": (20, 20, 20, 15 * 64 + 5 * 3000)}


def counts(row):
    return tuple(int(row[name]) for name in ("requests", "signalled", "completed", "bytes"))


def by_opcode(report):
    """For a report in which each opcode has one row."""
    found = {row["opcode"]: row for row in report}
    assert len(found) == len(report)
    return found


def counts_by_opcode(report):
    return {opcode: counts(row) for opcode, row in by_opcode(report).items()}


def check_access_error(report, profile):
    write, receive = (by_opcode(report)[opcode] for opcode in ("rdma_write", "recv"))
    assert counts(write) == (9, 1, 3, 300)
    assert (write["failed"], write["failures"], write["flushed"]) == ("1", "10:1", "5")
    assert (receive["completed"], receive["failed"], receive["flushed"]) == ("0", "0", "2")
    assert "1 failed with status 10, remote access error" in profile
    assert "5 flushed" in profile


class Trace:
    def __init__(self, text):
        whole = json.loads(text)
        self.events, self.lost = whole["traceEvents"], whole["otherData"]["lost_events"]

    def named(self, name):
        return [event for event in self.events if event["name"] == name]

    def transfers(self):
        """Each as its first event, with its duration."""
        ends = {event["id2"]["local"]: event for event in self.events if event["ph"] == "e"}
        starts = [event for event in self.events if event["ph"] == "b"]
        assert len(ends) == len(starts)
        return [{**start, "dur": ends[start["id2"]["local"]]["ts"] - start["ts"]}
                for start in starts]
