/** Faro's shuffle writer, for records whose bytes can be moved. Internal. */
package io.faro.shuffle.write;
