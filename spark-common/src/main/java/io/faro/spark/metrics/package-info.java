/** The gauges and names by which Faro's work shows in Spark's metrics. Internal. */
package io.faro.spark.metrics;
