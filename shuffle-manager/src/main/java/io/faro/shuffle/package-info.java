/**
 * Faro's shuffle manager. The public API is {@link io.faro.shuffle.FaroShuffleManager}'s name and
 * {@link io.faro.shuffle.FaroMetrics}. The packages below this one are internal.
 */
package io.faro.shuffle;
