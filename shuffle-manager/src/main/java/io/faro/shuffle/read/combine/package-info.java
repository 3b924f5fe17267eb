/** Aggregation by key. The writer uses it too, for a map-side combine. Internal. */
package io.faro.shuffle.read.combine;
