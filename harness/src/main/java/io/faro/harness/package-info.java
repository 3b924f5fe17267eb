/** Starts and observes Spark applications, for benchmarks, soaks and tests. Internal. */
package io.faro.harness;
