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

union address {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
};

static union address address_of(JNIEnv *env, jbyteArray bytes, jint port) {
  union address address;
  memset(&address, 0, sizeof address);
  if ((*env)->GetArrayLength(env, bytes) == sizeof address.v4.sin_addr) {
    address.v4.sin_family = AF_INET;
    address.v4.sin_port = htons((uint16_t)port);
    (*env)->GetByteArrayRegion(env, bytes, 0, 4, (jbyte *)&address.v4.sin_addr);
  } else {
    address.v6.sin6_family = AF_INET6;
    address.v6.sin6_port = htons((uint16_t)port);
    (*env)->GetByteArrayRegion(env, bytes, 0, 16, (jbyte *)&address.v6.sin6_addr);
  }
  return address;
}

FARO(void, bind, jlong id, jbyteArray bytes, jint port) {
  union address own = address_of(env, bytes, port);
  check(env, "rdma_bind_addr", rdma_bind_addr(ID(id), &own.any));
}

DISNI(void, listen, jlong id, jint backlog) {
  check(env, "rdma_listen", rdma_listen(ID(id), backlog));
}

FARO(void, resolve, jlong id, jbyteArray bytes, jint port, jint timeout_ms) {
  union address target = address_of(env, bytes, port);
  check(env, "rdma_resolve_addr", rdma_resolve_addr(ID(id), NULL, &target.any, timeout_ms));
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

/*
 * The two maxima let librdmacm settle on the deepest READ pipeline that both devices allow. Seven
 * retries are the most that the wire allows. Credits see to it that a receiver is always ready, so
 * there is no retry for one that is not.
 */
static struct rdma_conn_param parameters(JNIEnv *env, jbyteArray data, jbyte *bytes) {
  uint8_t length = (uint8_t)(*env)->GetArrayLength(env, data);
  (*env)->GetByteArrayRegion(env, data, 0, length, bytes);
  return (struct rdma_conn_param){.private_data = bytes,
                                  .private_data_len = length,
                                  .responder_resources = RDMA_MAX_RESP_RES,
                                  .initiator_depth = RDMA_MAX_INIT_DEPTH,
                                  .retry_count = 7,
                                  .rnr_retry_count = 0};
}

FARO(void, connect, jlong id, jbyteArray data) {
  jbyte bytes[UINT8_MAX];
  struct rdma_conn_param wanted = parameters(env, data, bytes);
  check(env, "rdma_connect", rdma_connect(ID(id), &wanted));
}

FARO(void, accept, jlong id, jbyteArray data) {
  jbyte bytes[UINT8_MAX];
  struct rdma_conn_param wanted = parameters(env, data, bytes);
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

FARO(void, setAckTimeout, jlong id, jint exponent) {
  uint8_t value = (uint8_t)exponent;
  rdma_set_option(ID(id), RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &value, sizeof value);
}
