/** The MoE demo, and benchmarks of dispatch, the layer and the ring. */
package io.faro.bench.moe;
