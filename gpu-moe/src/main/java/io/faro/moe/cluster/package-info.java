/** Internal. What the DataFrame stage and the Python package need on Spark's driver. */
package io.faro.moe.cluster;
