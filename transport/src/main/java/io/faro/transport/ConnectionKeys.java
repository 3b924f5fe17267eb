package io.faro.transport;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The keys of one end of a sealed connection. Each stream has its own in each direction. They
 * follow from the secret and from both ends' random greetings, so nothing can be played back on
 * another connection. Thread-safe.
 */
public final class ConnectionKeys {
  private final Secret outbound;
  private final Secret inbound;
  private final Unsealer ofPeersTransport;
  private final Map<String, Sealer> sealers = new ConcurrentHashMap<>();
  private final Map<String, Unsealer> unsealers = new ConcurrentHashMap<>();

  /** A greeting is the salt of a transport, and a nonce. */
  ConnectionKeys(Secret secret, byte[] ownGreeting, byte[] peersGreeting) throws IOException {
    if (peersGreeting.length != ownGreeting.length || Arrays.equals(ownGreeting, peersGreeting)) {
      throw new IOException("The peer does not seal its traffic");
    }
    String own = HexFormat.of().formatHex(ownGreeting);
    String peers = HexFormat.of().formatHex(peersGreeting);
    outbound = secret.at("from " + own + " to " + peers);
    inbound = secret.at("from " + peers + " to " + own);
    ofPeersTransport =
        new Unsealer(ofTransport(secret, Arrays.copyOf(peersGreeting, Secret.NONCE_BYTES)));
  }

  static Secret ofTransport(Secret secret, byte[] salt) {
    return secret.at("transport " + HexFormat.of().formatHex(salt));
  }

  static byte[] greeting(byte[] salt) {
    return ByteBuffer.allocate(2 * Secret.NONCE_BYTES).put(salt).put(Secret.nonce()).array();
  }

  /** For what the peer's {@link Transport#sealer} has sealed. */
  public Unsealer ofPeersTransport() {
    return ofPeersTransport;
  }

  public Sealer sending(String stream) {
    return sealers.computeIfAbsent(stream, name -> new Sealer(outbound.at(name)));
  }

  public Unsealer receiving(String stream) {
    return unsealers.computeIfAbsent(stream, name -> new Unsealer(inbound.at(name)));
  }
}
