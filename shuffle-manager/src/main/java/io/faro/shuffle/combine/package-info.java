/** Aggregation by key, on the map side and on the reduce side. Internal. */
package io.faro.shuffle.combine;
