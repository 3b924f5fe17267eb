/** Faro's shuffle reader: it decodes blocks, and aggregates and sorts their records. Internal. */
package io.faro.shuffle.read;
