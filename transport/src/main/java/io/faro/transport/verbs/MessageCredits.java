package io.faro.transport.verbs;

import java.io.IOException;

/**
 * Makes sure that every message finds a posted receive. A credit is the right to fill one. Each
 * message spends a credit, and returns those of the receives that its sender has posted again.
 *
 * <p>The last credit is kept for a message that only returns credits, so two ends never wait for
 * each other. Such a message returns at least two, so they do not answer each other for ever. Not
 * thread-safe.
 */
final class MessageCredits {
  static final int RECEIVES = 4;
  private static final int LEAST_RETURNED = 2;

  private int credits = RECEIVES;
  private int owed;

  boolean allowsAMessage() {
    return credits > 1;
  }

  /** Whether credits must be returned although there is nothing else to say. */
  boolean areDue() {
    return credits > 0 && owed >= LEAST_RETURNED;
  }

  /** Spends a credit. The message must carry the result. */
  int spend() {
    int returned = owed;
    credits--;
    owed = 0;
    return returned;
  }

  /** Call it once the message's receive has been posted again. */
  void onMessage(int returned) throws IOException {
    if (returned < 0 || returned > RECEIVES - credits) {
      throw new IOException("The peer has returned " + returned + " credits that it did not have");
    }
    credits += returned;
    owed++;
  }
}
