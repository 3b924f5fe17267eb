package io.faro.moe;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.List;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;

/** How ranks first hear of each other. The texts include a secret, which only ranks may see. */
public interface Rendezvous {
  /** From 0. */
  int rank();

  /** Waits until every rank has called this as often, and returns their texts by rank. */
  List<String> allGather(String text) throws IOException;

  /** For ranks that are threads of this process, one for each. A call waits a minute at most. */
  static List<Rendezvous> inProcess(int ranks) {
    String[] texts = new String[ranks];
    AtomicReference<List<String>> gathered = new AtomicReference<>(List.of());
    CyclicBarrier barrier = new CyclicBarrier(ranks, () -> gathered.set(List.of(texts)));
    return IntStream.range(0, ranks)
        .<Rendezvous>mapToObj(
            rank ->
                new Rendezvous() {
                  @Override
                  public int rank() {
                    return rank;
                  }

                  @Override
                  public List<String> allGather(String text) throws IOException {
                    texts[rank] = text;
                    try {
                      barrier.await(1, TimeUnit.MINUTES);
                    } catch (InterruptedException e) {
                      Thread.currentThread().interrupt();
                      throw new InterruptedIOException("Interrupted in set-up");
                    } catch (BrokenBarrierException | TimeoutException e) {
                      throw new IOException(
                          "Not all "
                              + ranks
                              + " ranks came to set-up within a minute. Each needs a thread of its own",
                          e);
                    }
                    return requireNonNull(gathered.get());
                  }
                })
        .toList();
  }
}
