package io.faro.moe;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.transport.Guests;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A rank in each of two guests. The integration tests run this in the first. */
@Timeout(600)
class TwoHostRanks {
  private static final MoeConfig CONFIG = MoeConfig.of(2, 8, 2, 256, 200, ElementType.BF16);

  /** The two ranks talk through the second one's input and output. */
  private record Pipe(int rank, DataInputStream in, DataOutputStream out) implements Rendezvous {
    Pipe(int rank, InputStream in, OutputStream out) {
      this(rank, new DataInputStream(in), new DataOutputStream(out));
    }

    @Override
    public List<String> allGather(String text) throws IOException {
      out.writeUTF(text);
      out.flush();
      String theirs = in.readUTF();
      return rank == 0 ? List.of(text, theirs) : List.of(theirs, text);
    }
  }

  /** Returns the bytes that it has sent. */
  private static long runRank(Rendezvous rendezvous) throws IOException {
    try (MoeContext context =
        MoeContext.open(
            CONFIG,
            Device.cpu(),
            rendezvous,
            MoeOptions.DEFAULTS.withTimeout(Duration.ofMinutes(3)))) {
      assertThat(context.paths().get(1 - context.rank())).isEqualTo("verbs");
      DeviceStream stream = context.newStream();
      for (int round = 0; round < 5; round++) {
        Round.run(context, Workload.random(CONFIG, round, 200, 150), true, stream);
      }
      return context.transportBytes();
    }
  }

  public static void main(String[] args) throws IOException {
    PrintStream out = System.out;
    System.setOut(System.err);
    assertThat(runRank(new Pipe(Integer.parseInt(args[0]), System.in, out))).isPositive();
  }

  @Test
  void twoPodsOnOneHostConnectByVerbs() throws Exception {
    List<String> words =
        new ArrayList<>(
            List.of(
                "unshare",
                "-m",
                "sh",
                "-c",
                "mount -t tmpfs tmpfs /dev/shm && exec \"$@\"",
                "pod"));
    List<String> onPeer = Guests.javaOnPeer(TwoHostRanks.class, "1");
    words.addAll(onPeer.subList(1, onPeer.size()));
    Process other =
        new ProcessBuilder(words).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    assertThat(runRank(new Pipe(0, other.getInputStream(), other.getOutputStream()))).isPositive();
    assertThat(other.waitFor()).isZero();
  }

  @Test
  void theyExchangeRowsByWrite() throws Exception {
    Process other =
        new ProcessBuilder(Guests.javaOnPeer(TwoHostRanks.class, "1"))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    long sentBytes = runRank(new Pipe(0, other.getInputStream(), other.getOutputStream()));
    assertThat(other.waitFor()).isZero();
    long packets =
        Guests.counters("rxe0", "rcvd_pkts").get(1) + Guests.counters("rxe1", "rcvd_pkts").get(1);
    assertThat(sentBytes).isPositive().isLessThan(packets * 4096);
  }
}
