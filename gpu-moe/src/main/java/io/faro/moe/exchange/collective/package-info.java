/** Connections between ranks, and the small collective calls over them. Internal. */
package io.faro.moe.exchange.collective;
