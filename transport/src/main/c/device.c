/* The device and the port that an id is bound to. */
#include "faro.h"
/* faro.h selects the feature set, so it comes first. */
#include <fcntl.h>
#include <unistd.h>

FARO(jlong, context, jlong id) { return (jlong)(intptr_t)ID(id)->verbs; }

FARO(jint, portNumber, jlong id) { return ID(id)->port_num; }

FARO(jboolean, isIwarp, jlong id) {
  return ID(id)->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
}

FARO(jstring, deviceName, jlong id) {
  if (!ID(id)->verbs) return NULL;
  return (*env)->NewStringUTF(env, ibv_get_device_name(ID(id)->verbs->device));
}

FARO(jboolean, isPortActive, jlong id) {
  struct ibv_port_attr port;
  return !ibv_query_port(ID(id)->verbs, ID(id)->port_num, &port) && port.state == IBV_PORT_ACTIVE;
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
  jlong values[] = {device.max_qp_wr, device.max_cqe, device.max_mr, port.max_msg_sz,
                    ID(id)->verbs->num_comp_vectors};
  jsize count = sizeof values / sizeof *values;
  jlongArray limits = (*env)->NewLongArray(env, count);
  if (limits) (*env)->SetLongArrayRegion(env, limits, 0, count, values);
  return limits;
}

/* The other events need no answer: a failed queue pair flushes its receives, and ports are polled.
 */
FARO(jboolean, takeFatalEvents, jlong id) {
  struct ibv_context *context = ID(id)->verbs;
  struct ibv_async_event event;
  jboolean fatal = JNI_FALSE;
  fcntl(context->async_fd, F_SETFL, O_NONBLOCK);
  while (!ibv_get_async_event(context, &event)) {
    fatal |= event.event_type == IBV_EVENT_DEVICE_FATAL || event.event_type == IBV_EVENT_CQ_ERR;
    ibv_ack_async_event(&event);
  }
  return fatal;
}

FARO(void, releaseRemovedDevice, jlong id) {
  struct ibv_context *context = ID(id)->verbs;
  int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (nothing < 0) return;
  // The numbers stay taken, since librdmacm may close them later.
  dup3(nothing, context->cmd_fd, O_CLOEXEC);
  dup3(nothing, context->async_fd, O_CLOEXEC);
  close(nothing);
}

FARO(void, forgetRemovedDevices) {
  struct ibv_context **devices = rdma_get_devices(NULL);
  if (devices) rdma_free_devices(devices);
}
