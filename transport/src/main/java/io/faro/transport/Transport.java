package io.faro.transport;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One process's endpoint: it registers memory, accepts peers and connects to them. Thread-safe. */
public interface Transport extends AutoCloseable {
  interface Opener {
    Transport open(Receiver receiver) throws IOException;
  }

  /** The name that settings use for this kind of transport. */
  String name();

  /** What a peer passes to {@link #connect}. */
  String address();

  /** Whether {@link #address} and {@link #reaches} may change while it is open. */
  default boolean addressesChange() {
    return false;
  }

  /**
   * Registers new, zeroed memory.
   *
   * @throws IOException if the budget or the system has no room
   */
  Region allocate(int sizeBytes, Access access) throws IOException;

  /**
   * Registers a whole file for remote reading. The file must not change while it is registered.
   *
   * @throws IOException if the file is empty or 2 GiB and more, or if there is no room
   */
  Region register(Path file) throws IOException;

  /** False once it is known that {@link #register} has to copy each file. */
  default boolean registersFilesInPlace() {
    return true;
  }

  /**
   * Present if only sealed bytes may cross it, or lie in a region that peers can read. Every peer
   * can open what this seals.
   */
  default Optional<Sealer> sealer() {
    return Optional.empty();
  }

  /** Whether a peer at this address, on this one of the {@link Hosts}, is worth trying. */
  boolean reaches(String host, String address);

  /** Connects to a peer. No region is reachable until both sides have proved the secret. */
  CompletableFuture<Connection> connect(String address, Deadline deadline);

  /** Closes every connection and every region. */
  @Override
  void close();

  /** How many bytes a text takes in this transport's regions. */
  default int wireBytes(int textBytes) {
    return sealer().isPresent() ? Sealer.sealedBytes(textBytes) : textBytes;
  }
}
