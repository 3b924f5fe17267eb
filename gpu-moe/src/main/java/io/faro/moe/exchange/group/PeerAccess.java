package io.faro.moe.exchange.group;

/**
 * How this rank reaches one rank.
 *
 * @param transport the name of the transport that carries messages, and rows too if it is staged
 * @param memory where the rank's allocation is for kernels here, or 0 if it is staged
 */
public record PeerAccess(Kind kind, String transport, long memory) {
  public enum Kind {
    DIRECT,
    IPC,
    STAGED
  }
}
