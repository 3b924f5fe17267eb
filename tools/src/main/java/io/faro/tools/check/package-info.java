/** The cluster check, which moves verified data between a cluster's executors. Internal. */
package io.faro.tools.check;
