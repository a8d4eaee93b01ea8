/* load LIBRARY WORD...: runs its `run_case`, so that libibverbs comes by dlopen, as in NCCL. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*run_case)(char **) = library ? (int (*)(char **))dlsym(library, "run_case") : NULL;
    if (!run_case) {
        fprintf(stderr, "load: %s\n", argc > 1 ? dlerror() : "name a library");
        return 2;
    }
    return run_case(argv);
}
