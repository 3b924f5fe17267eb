/** Moves rows to a peer whose device memory is out of reach, through host memory. Internal. */
package io.faro.moe.exchange.channel;
