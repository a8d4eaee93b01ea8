/* A libibverbs whose structures are nothing like those that the tap knows. */
#include <stdio.h>
#include <string.h>

static long context[1024];

void verbs_set_ops(void *target, const void *table)
{
    memcpy(target, table, sizeof(long));
}

int ibv_query_qp(void)
{
    return 0;
}

int run_case(char **words)
{
    (void)words;
    /* Clang would inline a direct call, and so pass the tap by. */
    void (*volatile set_ops)(void *, const void *) = verbs_set_ops;
    set_ops(context, &(long){42});
    long sum = 0;
    for (size_t i = 0; i < sizeof context / sizeof *context; i++)
        sum += context[i];
    printf("%ld\n", sum);
    return 0;
}
