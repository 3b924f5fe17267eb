/** The only code that knows that Spark's versions differ, or that reflects on it. Internal. */
package io.faro.spark.compat;
