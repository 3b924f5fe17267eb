/** The demo and the benchmarks of {@code ./faro}. Internal, as are the packages below. */
package io.faro.bench;
