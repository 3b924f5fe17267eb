/** Dispatch and combine on a GPU, beside a device copy and PyTorch. */
package io.faro.bench.moe;
