/* Protection domains, regions, queues and completions over libibverbs. */
#include <fcntl.h>

#include "faro.h"

#define CONTEXT(handle) PTR(struct ibv_context, handle)
#define CHANNEL(handle) PTR(struct ibv_comp_channel, handle)
#define CQ(handle) PTR(struct ibv_cq, handle)
#define PD(handle) PTR(struct ibv_pd, handle)
#define QP(handle) PTR(struct ibv_qp, handle)

DISNI(jint, getContextFd, jlong context) { return CONTEXT(context)->cmd_fd; }
DISNI(jint, getContextNumCompVectors, jlong context) { return CONTEXT(context)->num_comp_vectors; }
DISNI(jint, getPdHandle, jlong pd) { return (jint)PD(pd)->handle; }
DISNI(jint, getQpNum, jlong qp) { return (jint)QP(qp)->qp_num; }

DISNI(jlong, allocPd, jlong context) {
  return handle_of(env, "ibv_alloc_pd", ibv_alloc_pd(CONTEXT(context)));
}

DISNI(jint, deallocPd, jlong pd) { return ibv_dealloc_pd(PD(pd)); }

DISNI(jlong, regMr, jlong pd, jlong address, jint length, jint access, jlong lkey_out,
      jlong rkey_out, jlong handle_out) {
  /* The parentheses pass over a macro that would need a newer libibverbs at run time. */
  struct ibv_mr *region = (ibv_reg_mr)(PD(pd), PTR(void, address), length, access);
  if (region) {
    *PTR(uint32_t, lkey_out) = region->lkey;
    *PTR(uint32_t, rkey_out) = region->rkey;
    *PTR(uint32_t, handle_out) = region->handle;
  }
  return handle_of(env, "ibv_reg_mr", region);
}

DISNI(void, deregMr, jlong region) {
  check_verb(env, "ibv_dereg_mr", ibv_dereg_mr(PTR(struct ibv_mr, region)));
}

DISNI(jlong, createCompChannel, jlong context) {
  struct ibv_comp_channel *channel = ibv_create_comp_channel(CONTEXT(context));
  if (channel) fcntl(channel->fd, F_SETFL, O_NONBLOCK);
  return handle_of(env, "ibv_create_comp_channel", channel);
}

DISNI(jint, destroyCompChannel, jlong channel) {
  return ibv_destroy_comp_channel(CHANNEL(channel));
}

DISNI(jlong, createCQ, jlong context, jlong channel, jint entries, jint vector) {
  return handle_of(env, "ibv_create_cq",
                   ibv_create_cq(CONTEXT(context), entries, NULL, CHANNEL(channel), vector));
}

DISNI(jint, destroyCQ, jlong cq) { return ibv_destroy_cq(CQ(cq)); }

DISNI(jint, reqNotifyCQ, jlong cq, jint solicited_only) {
  int result = ibv_req_notify_cq(CQ(cq), solicited_only);
  check_verb(env, "ibv_req_notify_cq", result);
  return result;
}

/* Acknowledges the event too, so that destroying the queue never waits. */
DISNI(jint, getCqEvent, jlong channel, jint timeout_ms) {
  struct ibv_cq *cq;
  void *unused;
  if (!await_readable(CHANNEL(channel)->fd, timeout_ms)) return -1;
  if (ibv_get_cq_event(CHANNEL(channel), &cq, &unused)) return -1;
  ibv_ack_cq_events(cq, 1);
  return 0;
}

DISNI(jint, pollCQ, jlong cq, jint most, jlong completions) {
  int count = ibv_poll_cq(CQ(cq), most, PTR(struct ibv_wc, completions));
  if (count < 0) throw_io(env, "ibv_poll_cq", EIO);
  return count;
}

DISNI(void, postSend, jlong qp, jlong chain) {
  struct ibv_send_wr *refused;
  check_verb(env, "ibv_post_send", ibv_post_send(QP(qp), PTR(struct ibv_send_wr, chain), &refused));
}

DISNI(void, postRecv, jlong qp, jlong chain) {
  struct ibv_recv_wr *refused;
  check_verb(env, "ibv_post_recv", ibv_post_recv(QP(qp), PTR(struct ibv_recv_wr, chain), &refused));
}

FARO(jstring, statusName, jint status) {
  return (*env)->NewStringUTF(env, ibv_wc_status_str((enum ibv_wc_status)status));
}
