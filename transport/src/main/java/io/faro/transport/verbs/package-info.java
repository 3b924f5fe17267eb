/** The RDMA transport, on DiSNI and Faro's own JNI library. Internal to Faro. */
package io.faro.transport.verbs;
