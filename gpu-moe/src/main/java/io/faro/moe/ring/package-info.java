/** The host's side of the resident kernel: its rings, commands and control block. Internal. */
package io.faro.moe.ring;
