/** The transports alone, beside a memory copy, loopback TCP and perftest. */
package io.faro.bench.transport;
