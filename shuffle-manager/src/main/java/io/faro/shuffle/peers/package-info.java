/** Connections to other executors, calls over them, and leases. Internal. */
package io.faro.shuffle.peers;
