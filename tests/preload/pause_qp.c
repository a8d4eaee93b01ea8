/* Stops the process while its queue pair is new, and again when that has done all its work. */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <signal.h>

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    __typeof__(&ibv_modify_qp) real = dlsym(RTLD_NEXT, "ibv_modify_qp");
    const int failure = real(qp, attr, attr_mask);
    if (attr_mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RTS)
        raise(SIGSTOP);
    return failure;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    __typeof__(&ibv_destroy_qp) real = dlsym(RTLD_NEXT, "ibv_destroy_qp");
    raise(SIGSTOP);
    return real(qp);
}
