/** The two ways to run a round: by launching kernels, or on the resident kernel. Internal. */
package io.faro.moe.exchange.path;
