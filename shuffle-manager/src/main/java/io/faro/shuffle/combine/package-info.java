/** Aggregation by key, on the map side and on the reduce side. */
package io.faro.shuffle.combine;
