/**
 * The demo and the benchmarks behind the {@code faro} script. Internal, as are the packages below.
 */
package io.faro.bench;
