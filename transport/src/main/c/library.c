/* Loading, errors, memory, and the layouts that DiSNI checks when it starts. */
#include "faro.h"
/* faro.h selects the feature set, so it comes first. */
#include <dlfcn.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __x86_64__
/* glibc 2.34 gave these new versions. The old ones let the library load on older systems. */
__asm__(".symver dlopen,dlopen@GLIBC_2.2.5");
__asm__(".symver dladdr,dladdr@GLIBC_2.2.5");
#endif

/*
 * DiSNI calls System.loadLibrary("disni"). The JVM takes a library as built in when the process
 * exports JNI_OnLoad_<name> (JEP 178), so this library reopens itself with global symbols.
 */
JNIEXPORT jint JNICALL JNI_OnLoad_disni(JavaVM *vm, void *reserved) { return JNI_VERSION_1_8; }

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
  Dl_info library;
  if (!dladdr((void *)throw_io, &library)) return JNI_ERR;
  if (!dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL)) return JNI_ERR;
  return JNI_VERSION_1_8;
}

void throw_io(JNIEnv *env, const char *call, int error) {
  char text[128], message[256];
  snprintf(message, sizeof message, "%s: %s (errno %d)", call, strerror_r(error, text, sizeof text),
           error);
  jclass type = (*env)->FindClass(env, "java/io/IOException");
  if (type) (*env)->ThrowNew(env, type, message);
}

int await_readable(int fd, int timeout_ms) {
  struct pollfd watched = {.fd = fd, .events = POLLIN};
  return poll(&watched, 1, timeout_ms) > 0;
}

DISNI(jint, getVersion) { return 32; }
DISNI(jint, getSockAddrInSize) { return sizeof(struct sockaddr_in); }
DISNI(jint, getIbvRecvWRSize) { return sizeof(struct ibv_recv_wr); }
DISNI(jint, getIbvSendWRSize) { return sizeof(struct ibv_send_wr); }
DISNI(jint, getIbvSgeSize) { return sizeof(struct ibv_sge); }
DISNI(jint, getIbvWCSize) { return sizeof(struct ibv_wc); }
DISNI(jint, getRemoteAddressOffset) { return offsetof(struct ibv_send_wr, wr.rdma.remote_addr); }
DISNI(jint, getRKeyOffset) { return offsetof(struct ibv_send_wr, wr.rdma.rkey); }

FARO(jobject, allocate, jint size) {
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw_io(env, "mmap", errno);
    return NULL;
  }
  /* After a fork, copy-on-write would leave the device with pages that this process has lost. */
  madvise(memory, size, MADV_DONTFORK);
  return (*env)->NewDirectByteBuffer(env, memory, size);
}

FARO(void, free, jobject buffer) {
  munmap((*env)->GetDirectBufferAddress(env, buffer), (*env)->GetDirectBufferCapacity(env, buffer));
}

FARO(jlong, addressOf, jobject buffer) {
  return (jlong)(intptr_t)(*env)->GetDirectBufferAddress(env, buffer);
}
