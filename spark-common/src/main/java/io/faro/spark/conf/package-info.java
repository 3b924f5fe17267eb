/** Faro's settings, and what it needs to know of Spark's. Internal. */
package io.faro.spark.conf;
