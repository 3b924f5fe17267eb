/** Runs random jobs on stock Spark and on Faro under the same tight limits, and compares them. */
package io.faro.soak.shuffle;
