package io.faro.transport;

import java.util.Arrays;
import java.util.Objects;

/**
 * Copies between one local region and any of one peer's regions, which complete together. A batch
 * must not change while an operation uses it.
 */
public final class Batch {
  private final Region local;
  private RemoteRegion[] remotes = new RemoteRegion[8];
  private int[] spans = new int[3 * 8];
  private int size;

  public Batch(Region local) {
    this.local = local;
  }

  /** Adds one copy. It must lie inside both regions. Empty copies are left out. */
  public void add(int localOffset, RemoteRegion remote, long remoteOffset, int length) {
    Objects.checkFromIndexSize(localOffset, length, local.memory().capacity());
    Objects.checkFromIndexSize(remoteOffset, length, remote.sizeBytes());
    if (length == 0) {
      return;
    }
    if (size == remotes.length) {
      remotes = Arrays.copyOf(remotes, 8 * size);
      spans = Arrays.copyOf(spans, 3 * remotes.length);
    }
    remotes[size] = remote;
    spans[3 * size] = localOffset;
    spans[3 * size + 1] = (int) remoteOffset;
    spans[3 * size + 2] = length;
    size++;
  }

  public Region local() {
    return local;
  }

  public int size() {
    return size;
  }

  public RemoteRegion remote(int i) {
    return remotes[i];
  }

  public int localOffset(int i) {
    return spans[3 * i];
  }

  public int remoteOffset(int i) {
    return spans[3 * i + 1];
  }

  public int length(int i) {
    return spans[3 * i + 2];
  }
}
