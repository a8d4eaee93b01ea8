/* Preloaded before umad2sim, it makes the local port a limited member of the default partition. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void limit_membership(void)
{
    /* This makes umad2sim write its sysfs. */
    close(open("/sys/class/infiniband_mad/abi_version", O_RDONLY));
    char path[128];
    snprintf(path, sizeof path, "sys-%d/sys/class/infiniband/ibsim0/ports/1/pkeys/0", getpid());
    FILE *file = fopen(path, "w");
    if (file && (fputs("0x7fff\n", file) < 0 || fclose(file) != 0))
        abort();
}
