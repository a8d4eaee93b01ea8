/* A file that gains only whole lines, and is started again when it is moved away. */
#pragma once

#include "ibtop/base/error.h"
#include "ibtop/export/outbox.h"

/* The path must outlive it. */
struct log_file *log_file_open(const char *path, struct error *error);
/* A delivery. */
int log_file_deliver(void *context, const struct message *message);
/* NULL is allowed. */
void log_file_close(struct log_file *file);
