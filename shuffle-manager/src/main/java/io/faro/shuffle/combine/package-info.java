/** Aggregation by key, for the writer and for the reader. Internal. */
package io.faro.shuffle.combine;
