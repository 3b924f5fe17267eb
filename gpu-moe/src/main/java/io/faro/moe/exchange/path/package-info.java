/**
 * The two ways to run a round's steps: by launching kernels, or on the resident kernel. Internal.
 */
package io.faro.moe.exchange.path;
