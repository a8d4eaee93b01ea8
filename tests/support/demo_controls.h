/*
 * The controls that tests work the demo with. One that names a node or port which does not exist
 * ends the program. Any thread may call any of them.
 */
#pragma once

#include "ibtop/demo/demo.h"

/* Counters. One that is in two attributes counts in both, and is cleared in each separately. */

void demo_add(struct demo *demo, struct demo_port port, enum counter counter, uint64_t amount);
/* Makes it count steadily from now on, on top of what the traffic causes. */
void demo_set_rate(struct demo *demo, struct demo_port port, enum counter counter,
                   double per_second);
/* Makes every attribute hold this value, or its limit if that is less. The truth stays. */
void demo_set(struct demo *demo, struct demo_port port, enum counter counter, uint64_t value);
/* All that was ever counted, whatever was cleared or filled. */
uint64_t demo_truth(struct demo *demo, struct demo_port port, enum counter counter);
/* What a Get of this attribute would answer now. */
uint64_t demo_held(struct demo *demo, struct demo_port port, enum attribute attribute,
                   enum counter counter);
/* Clears every counter of the port, as another tool would. */
void demo_clear(struct demo *demo, struct demo_port port);

/* Agents. */

struct demo_agent demo_agent(struct demo *demo, uint64_t guid);
void demo_set_agent(struct demo *demo, uint64_t guid, struct demo_agent agent);
/* Its links stay up and it still forwards, but it answers nothing, discovery included. */
void demo_silence(struct demo *demo, uint64_t guid, bool silent);
/* Loses the next requests to this node, or with a GUID of 0 to any. */
void demo_drop(struct demo *demo, uint64_t guid, unsigned count);
/* Answers "busy" to the next performance requests. */
void demo_busy(struct demo *demo, uint64_t guid, unsigned count);

/* Cables and nodes. */

/* Raises LinkDownedCounter at both ends. */
void demo_pull(struct demo *demo, struct demo_port port);
/* Puts the port's last cable back. */
void demo_replug(struct demo *demo, struct demo_port port);
/* Cables two ports to each other, after pulling what they held. */
void demo_connect(struct demo *demo, struct demo_port port, struct demo_port peer);
/* The link drops, which raises LinkDownedCounter, and is back at once at this rate. */
void demo_retrain(struct demo *demo, struct demo_port port, struct link_rate rate);
/* Its links drop for this long. Its counters restart from 0. */
void demo_reboot(struct demo *demo, uint64_t guid, nanoseconds downtime);
/* Cables a new adapter to a free switch port. Returns its GUID, or 0 when there is no room. */
uint64_t demo_add_adapter(struct demo *demo, const char *description);
/* Pulls all its cables, or puts them back. */
void demo_set_present(struct demo *demo, uint64_t guid, bool present);
/* If another node has that LID, the two swap. */
void demo_set_lid(struct demo *demo, uint64_t guid, uint16_t lid);
/* Up to 64 raw bytes; the rest is zeros. */
void demo_set_description(struct demo *demo, uint64_t guid, const void *bytes, size_t size);
/* Pulls or replugs the origin's cable. While it is down the transport is not ready. */
void demo_set_local_port(struct demo *demo, bool up);

/* What was sent. */

struct demo_statistics demo_statistics(struct demo *demo);
void demo_reset_statistics(struct demo *demo);
/* Requests of any kind that were addressed to this node. */
uint64_t demo_requests_to(struct demo *demo, uint64_t guid);

/* Whether the way between any two hosts of this one of demo_jobs uses the port's cable. */
bool demo_job_crosses(struct demo *demo, uint32_t job, struct demo_port place);
