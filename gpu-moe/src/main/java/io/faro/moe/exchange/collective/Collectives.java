package io.faro.moe.exchange.collective;

import io.faro.moe.backend.Shape;
import io.faro.moe.backend.WaitPolicy;
import io.faro.transport.Deadline;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Barriers on the host, at which each rank gives some numbers to all others or refuses to go on.
 * They are numbered, and the numbers never start again.
 */
public final class Collectives {
  private static final int MAX_REFUSAL_CHARS = 300;

  public enum Phase {
    LOAD("loading"),
    COUNTS("dispatch (counts)"),
    ROWS("dispatch (rows)"),
    OUTPUTS("combine (outputs)"),
    VOTE("anyRank"),
    CLOSE("close");

    public final String label;

    Phase(String label) {
      this.label = label;
    }
  }

  private final Map<Integer, Mailbox> mailboxes;
  private final int rank;
  private final WaitPolicy waitPolicy;
  private long number;

  /** {@code mailboxes} has every rank but this one. */
  public Collectives(Map<Integer, Mailbox> mailboxes, int rank, WaitPolicy waitPolicy) {
    this.mailboxes = mailboxes;
    this.rank = rank;
    this.waitPolicy = waitPolicy;
  }

  /** Room for an agenda, a refusal, all counts and the mode. */
  public static int noteBytes(Shape shape) {
    return 100 + 3 * MAX_REFUSAL_CHARS + 4 * (shape.bins() + 1);
  }

  /**
   * Returns every rank's numbers.
   *
   * @param slot the buffers that the collective is about, which must be the same on all ranks
   * @throws IllegalArgumentException on every rank, if any refuses. They can all go on after that.
   */
  public int[][] allGather(Phase phase, int slot, @Nullable String refusal, int[] numbers)
      throws IOException {
    int[][] all = new int[mailboxes.size() + 1][];
    all[rank] = numbers;
    if (!mailboxes.isEmpty()) {
      String agenda = phase.label + " of batch buffer " + slot;
      byte[] note = encode(agenda, refusal == null ? "" : refusal, numbers);
      number++;
      for (Mailbox mailbox : mailboxes.values()) {
        mailbox.post(number, note);
      }
      refusal = refusal == null ? null : "Rank " + rank + ": " + refusal;
      Deadline deadline = waitPolicy.deadline();
      for (Map.Entry<Integer, Mailbox> mailbox : mailboxes.entrySet()) {
        int peer = mailbox.getKey();
        DataInputStream in =
            new DataInputStream(
                new ByteArrayInputStream(mailbox.getValue().take(number, phase.label, deadline)));
        String theirs = in.readUTF();
        if (!theirs.equals(agenda) && theirs.startsWith(Phase.CLOSE.label)) {
          throw new IOException(
              "Rank %s has left, in %s. Look for an error in its log; otherwise, all ranks must make the same calls in the same order"
                  .formatted(peer, phase.label));
        } else if (!theirs.equals(agenda)) {
          throw new IOException(
              "Rank %s is at %s, and rank %s at %s. All ranks must make the same calls in the same order"
                  .formatted(peer, theirs, rank, agenda));
        }
        String theirRefusal = in.readUTF();
        refusal =
            refusal != null || theirRefusal.isEmpty()
                ? refusal
                : "Rank " + peer + ": " + theirRefusal;
        all[peer] = new int[numbers.length];
        ByteBuffer.wrap(in.readNBytes(4 * numbers.length)).asIntBuffer().get(all[peer]);
      }
      // Closing a connection would drop a note that is still on its way.
      mailboxes.values().forEach(Mailbox::flush);
    }
    if (refusal != null) {
      throw new IllegalArgumentException(refusal);
    }
    return all;
  }

  private static byte[] encode(String agenda, String refusal, int[] numbers) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeUTF(agenda);
    out.writeUTF(refusal.substring(0, Math.min(refusal.length(), MAX_REFUSAL_CHARS)));
    byte[] packed = new byte[4 * numbers.length];
    ByteBuffer.wrap(packed).asIntBuffer().put(numbers);
    out.write(packed);
    return bytes.toByteArray();
  }
}
