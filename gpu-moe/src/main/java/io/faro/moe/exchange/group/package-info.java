/** Sets a group of ranks up: their memory, their connections and their channels. Internal. */
package io.faro.moe.exchange.group;
