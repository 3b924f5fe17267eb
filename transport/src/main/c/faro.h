/* Shared by the parts of Faro's JNI library. Handles cross JNI as raw pointers in a long. */
#ifndef FARO_H
#define FARO_H

#define _GNU_SOURCE
#include <errno.h>
#include <jni.h>
#include <rdma/rdma_cma.h>
#include <stdint.h>

#define DISNI(type, name, ...)                                                    \
  JNIEXPORT type JNICALL Java_com_ibm_disni_verbs_impl_NativeDispatcher__1##name( \
      JNIEnv *env, jobject self, ##__VA_ARGS__)
#define FARO(type, name, ...)                                                                 \
  JNIEXPORT type JNICALL Java_io_faro_transport_verbs_Native_##name(JNIEnv *env, jclass self, \
                                                                    ##__VA_ARGS__)

#define PTR(type, handle) ((type *)(intptr_t)(handle))
#define ID(handle) PTR(struct rdma_cm_id, handle)

/* Raises an IOException that names the call and the error. */
void throw_io(JNIEnv *env, const char *call, int error);

/* For calls that return non-zero and set errno. */
static inline void check(JNIEnv *env, const char *call, int result) {
  if (result) throw_io(env, call, errno);
}

/* For calls that return an error number, or -1 with errno set, as some providers do. */
static inline void check_verb(JNIEnv *env, const char *call, int result) {
  if (result) throw_io(env, call, result > 0 ? result : errno);
}

/* For calls that return NULL and set errno. */
static inline jlong handle_of(JNIEnv *env, const char *call, void *object) {
  if (object) return (jlong)(intptr_t)object;
  throw_io(env, call, errno);
  return -1;
}

/* Whether fd became readable in time. */
int await_readable(int fd, int timeout_ms);

#endif
