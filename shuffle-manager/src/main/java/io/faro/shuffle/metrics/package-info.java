/** Faro's counters and gauges, and the reports that carry them. Internal. */
package io.faro.shuffle.metrics;
