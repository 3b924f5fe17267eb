/** Finds out what a host can do, what stops it, and the fix. It needs no Spark. Internal. */
package io.faro.tools.doctor;
