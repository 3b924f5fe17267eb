/** Starts Spark applications and lets them take turns. */
package io.faro.bench.cluster;
