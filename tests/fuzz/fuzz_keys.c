/* A file of keys. */
#include "harness.h"
#include "ibtop/source/keys.h"

void fuzz_one(struct byte_cursor input)
{
    struct error error;
    const char *path = fuzz_file(input);
    struct keys *keys = keys_open(0, path, path, &error);
    if (!keys)
        fuzz_require_printable(error.text);
    keys_refresh(keys);
    keys_free(keys);
}

void fuzz_write_seeds(void)
{
    fuzz_text_seed("# the subnet's\r\n12345\n");
    fuzz_text_seed("0x000000000000b401 0x00000000005ec2e7\n\n0xb101\t0x5ec2e7 # node1\n");
}
