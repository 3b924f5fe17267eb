/** Faro's counters. Internal. */
package io.faro.shuffle.metrics;
