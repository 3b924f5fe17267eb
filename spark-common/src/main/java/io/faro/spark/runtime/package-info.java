/** An executor's one budget and one set of transports, which all parts of Faro share. Internal. */
package io.faro.spark.runtime;
