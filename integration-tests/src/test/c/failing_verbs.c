/* Preloaded into a test, this makes one RDMA call fail. FAULT_FILE holds how many calls succeed
   first. The call that fails replaces that with "!" and its name. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#define FAULT_FILE "/run/faro-fault"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int fails(const char *name) {
  int left = -1;
  pthread_mutex_lock(&lock);
  FILE *file = fopen(FAULT_FILE, "r+");
  if (file) {
    if (fscanf(file, "%d", &left) == 1) {
      rewind(file);
      if (left == 0) {
        fprintf(file, "!%s", name);
      } else {
        fprintf(file, "%-8d", left - 1);
      }
    }
    fclose(file);
  }
  pthread_mutex_unlock(&lock);
  errno = ENOMEM;
  return left == 0;
}

/* None of these has more than four arguments, and all travel in integer registers. */
#define WRAP(name, failure)                                         \
  long name(long a, long b, long c, long d) {                       \
    long (*real)(long, long, long, long) = dlsym(RTLD_NEXT, #name); \
    return fails(#name) ? (failure) : real(a, b, c, d);             \
  }

WRAP(rdma_create_id, -1)
WRAP(rdma_bind_addr, -1)
WRAP(rdma_resolve_addr, -1)
WRAP(rdma_resolve_route, -1)
WRAP(rdma_create_qp, -1)
WRAP(rdma_connect, -1)
WRAP(rdma_accept, -1)
WRAP(ibv_reg_mr, 0)
