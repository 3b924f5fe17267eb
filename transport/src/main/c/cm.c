/* Connection management over librdmacm. */
#include "faro.h"
/* faro.h selects the feature set, so it comes first. */
#include <fcntl.h>
#include <string.h>

#define CHANNEL(handle) PTR(struct rdma_event_channel, handle)

/* Events are acknowledged at once, so what DiSNI does not carry is kept for the calling thread. */
static __thread struct {
  int status;
  uint8_t length;
  jbyte data[UINT8_MAX];
} last_event;

DISNI(jlong, createEventChannel) {
  struct rdma_event_channel *channel = rdma_create_event_channel();
  /* An event can be withdrawn between poll and read, and the read must not block then. */
  if (channel) fcntl(channel->fd, F_SETFL, O_NONBLOCK);
  return handle_of(env, "rdma_create_event_channel", channel);
}

DISNI(jint, destroyEventChannel, jlong channel) {
  rdma_destroy_event_channel(CHANNEL(channel));
  return 0;
}

DISNI(jlong, createId, jlong channel, jshort port_space) {
  struct rdma_cm_id *id = NULL;
  int failed = rdma_create_id(CHANNEL(channel), &id, NULL, (enum rdma_port_space)port_space);
  return handle_of(env, "rdma_create_id", failed ? NULL : id);
}

DISNI(jint, destroyCmId, jlong id) { return rdma_destroy_id(ID(id)); }

DISNI(void, bindAddr, jlong id, jlong address) {
  check(env, "rdma_bind_addr", rdma_bind_addr(ID(id), PTR(struct sockaddr, address)));
}

DISNI(void, listen, jlong id, jint backlog) {
  check(env, "rdma_listen", rdma_listen(ID(id), backlog));
}

DISNI(void, resolveAddr, jlong id, jlong source, jlong target, jint timeout_ms) {
  check(env, "rdma_resolve_addr",
        rdma_resolve_addr(ID(id), PTR(struct sockaddr, source), PTR(struct sockaddr, target),
                          timeout_ms));
}

DISNI(void, resolveRoute, jlong id, jint timeout_ms) {
  check(env, "rdma_resolve_route", rdma_resolve_route(ID(id), timeout_ms));
}

DISNI(jint, getCmEvent, jlong channel, jlong listen_id_out, jlong id_out, jint timeout_ms) {
  struct rdma_cm_event *event;
  if (!await_readable(CHANNEL(channel)->fd, timeout_ms)) return -1;
  if (rdma_get_cm_event(CHANNEL(channel), &event)) return -1;
  *PTR(jlong, listen_id_out) = event->listen_id ? (jlong)(intptr_t)event->listen_id : -1;
  *PTR(jlong, id_out) = (jlong)(intptr_t)event->id;
  last_event.status = event->status;
  last_event.length = event->param.conn.private_data ? event->param.conn.private_data_len : 0;
  if (last_event.length) memcpy(last_event.data, event->param.conn.private_data, last_event.length);
  jint type = event->event;
  rdma_ack_cm_event(event);
  return type;
}

DISNI(jlong, createQP, jlong id, jlong pd, jlong send_cq, jlong recv_cq, jint type, jint max_send,
      jint max_recv, jint max_inline) {
  struct ibv_qp_init_attr wanted = {.send_cq = PTR(struct ibv_cq, send_cq),
                                    .recv_cq = PTR(struct ibv_cq, recv_cq),
                                    .qp_type = (enum ibv_qp_type)type,
                                    .cap = {.max_send_wr = max_send,
                                            .max_recv_wr = max_recv,
                                            .max_send_sge = 1,
                                            .max_recv_sge = 1,
                                            .max_inline_data = max_inline}};
  int failed = rdma_create_qp(ID(id), PTR(struct ibv_pd, pd), &wanted);
  return handle_of(env, "rdma_create_qp", failed ? NULL : ID(id)->qp);
}

DISNI(jint, destroyQP, jlong id) {
  rdma_destroy_qp(ID(id));
  return 0;
}

/* The two maxima let librdmacm settle on the deepest READ pipeline that both devices allow. */
static struct rdma_conn_param parameters(int retries, int rnr_retries) {
  return (struct rdma_conn_param){.responder_resources = RDMA_MAX_RESP_RES,
                                  .initiator_depth = RDMA_MAX_INIT_DEPTH,
                                  .retry_count = retries,
                                  .rnr_retry_count = rnr_retries};
}

DISNI(void, connect, jlong id, jint retries, jint rnr_retries, jlong data, jbyte length) {
  struct rdma_conn_param wanted = parameters(retries, rnr_retries);
  wanted.private_data = PTR(void, data);
  wanted.private_data_len = (uint8_t)length;
  check(env, "rdma_connect", rdma_connect(ID(id), &wanted));
}

DISNI(void, accept, jlong id, jint retries, jint rnr_retries) {
  struct rdma_conn_param wanted = parameters(retries, rnr_retries);
  check(env, "rdma_accept", rdma_accept(ID(id), &wanted));
}

DISNI(jint, disconnect, jlong id) { return rdma_disconnect(ID(id)); }

DISNI(jlong, getContext, jlong id) { return handle_of(env, "no RDMA device", ID(id)->verbs); }

FARO(jboolean, awaitEvent, jlong channel, jint timeout_ms) {
  return await_readable(CHANNEL(channel)->fd, timeout_ms);
}

FARO(jstring, eventName, jint type) {
  return (*env)->NewStringUTF(env, rdma_event_str((enum rdma_cm_event_type)type));
}

FARO(jint, lastEventStatus) { return last_event.status; }

FARO(jbyteArray, lastEventData) {
  jbyteArray data = (*env)->NewByteArray(env, last_event.length);
  if (data) (*env)->SetByteArrayRegion(env, data, 0, last_event.length, last_event.data);
  return data;
}

FARO(void, reject, jlong id, jbyteArray data) {
  jbyte bytes[UINT8_MAX];
  uint8_t length = (uint8_t)(*env)->GetArrayLength(env, data);
  (*env)->GetByteArrayRegion(env, data, 0, length, bytes);
  /* If this fails, destroying the id rejects the request all the same. */
  rdma_reject(ID(id), bytes, length);
}

FARO(jint, boundPort, jlong id) { return ntohs(rdma_get_src_port(ID(id))); }

FARO(void, setTrafficClass, jlong id, jint traffic_class) {
  uint8_t tos = (uint8_t)traffic_class;
  check(env, "rdma_set_option(TOS)",
        rdma_set_option(ID(id), RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof tos));
}

/* rdma_cm leaves the "receiver not ready" pause at 655 ms. Code 12 is 0.64 ms. */
FARO(void, shortenRetryPause, jlong id) {
  struct ibv_qp_attr wanted = {.min_rnr_timer = 12};
  /* iWARP has no such timer and refuses, which does no harm. */
  ibv_modify_qp(ID(id)->qp, &wanted, IBV_QP_MIN_RNR_TIMER);
}

FARO(jstring, deviceName, jlong id) {
  if (!ID(id)->verbs) return NULL;
  return (*env)->NewStringUTF(env, ibv_get_device_name(ID(id)->verbs->device));
}

FARO(jlongArray, deviceLimits, jlong id) {
  struct ibv_device_attr device;
  struct ibv_port_attr port;
  int failed = ibv_query_device(ID(id)->verbs, &device);
  if (!failed) failed = ibv_query_port(ID(id)->verbs, ID(id)->port_num, &port);
  if (failed) {
    check_verb(env, "ibv_query_device", failed);
    return NULL;
  }
  jlong values[] = {port.state == IBV_PORT_ACTIVE,
                    device.max_qp_wr,
                    device.max_cqe,
                    device.max_mr,
                    port.max_msg_sz,
                    ID(id)->verbs->num_comp_vectors};
  jsize count = sizeof values / sizeof *values;
  jlongArray limits = (*env)->NewLongArray(env, count);
  if (limits) (*env)->SetLongArrayRegion(env, limits, 0, count, values);
  return limits;
}
