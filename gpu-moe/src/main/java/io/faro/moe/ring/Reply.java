package io.faro.moe.ring;

import java.util.Objects;

/** The kernel's answer to one request. One object serves any number of them. */
public final class Reply extends RingMessage {
  static final int DONE = 1;
  static final int REFUSED = 2;

  /** False if the request's slot was damaged or made no sense. Nothing was done then. */
  public boolean isDone() {
    return (int) words[HEAD] == DONE;
  }

  /** The number of the SM that answered. */
  public int multiprocessor() {
    return (int) (words[HEAD] >>> 32);
  }

  /** The GPU's own clock, which the host cannot read. */
  public long deviceClockNanos() {
    return words[HEAD + 1];
  }

  /** Of an inline request. */
  public float result(int index) {
    return floatAt(BODY, Objects.checkIndex(index, Request.MAX_INLINE_FLOATS));
  }

  /** Of a relay: the laps in which every message came back in order, having passed every block. */
  public int goodLaps() {
    return (int) words[BODY];
  }

  /** Of a relay: the blocks in the circle. */
  public int hopsInLap() {
    return (int) (words[BODY] >>> 32);
  }

  /** Of a relay, by the GPU's clock. */
  public long elapsedNanos() {
    return words[BODY + 1];
  }
}
