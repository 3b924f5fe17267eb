/** How executors find each other, connect and call each other. Internal. */
package io.faro.shuffle.peers;
