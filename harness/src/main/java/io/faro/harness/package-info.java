/**
 * Starts and observes Spark applications, for the benchmarks and the integration tests. Internal.
 */
package io.faro.harness;
