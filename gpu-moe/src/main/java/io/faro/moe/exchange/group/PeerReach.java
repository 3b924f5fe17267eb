package io.faro.moe.exchange.group;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.exchange.channel.Cleanup;
import io.faro.transport.Hosts;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Which pairs of ranks can reach each other's device memory. All ranks find that out together.
 *
 * <p>Behind an IOMMU a driver can report peer access although a kernel's stores are lost. So a
 * kernel on each side of a pair stores a pattern into the other's memory, and loads the other's.
 */
final class PeerReach {
  private static final Logger LOG = LoggerFactory.getLogger(PeerReach.class);

  /**
   * The size of a pattern. A rank's test memory has its own, then each peer's stored one, then each
   * peer's loaded one.
   */
  private static final int PATTERN_BYTES = 256;

  /** CUDA would export a smaller allocation together with its neighbours. */
  private static final int TEST_BYTES = 2 << 20;

  private final Backend backend;
  private final ExchangeOptions options;
  private final List<RankInfo> ranks;
  private final int rank;

  /** For each rank, "true" or "false" for each other. */
  private List<List<String>> reach;

  private long memory;

  PeerReach(Backend backend, ExchangeOptions options, List<RankInfo> ranks) throws IOException {
    this.backend = backend;
    this.options = options;
    this.ranks = ranks;
    rank = options.rank();
    reach =
        SetUpSteps.together(
            options.allGather(),
            () -> ranks.stream().map(peer -> Boolean.toString(driverReports(peer))).toList());
    if (anyPair(this::needsTest)) {
      try (Cleanup cleanup = new Cleanup()) {
        test(cleanup);
      }
    }
  }

  /** A staged peer is reached through host memory. */
  boolean isStaged(int peer) {
    return peer != rank && !reachEachOther(rank, peer);
  }

  /** Whether any rank of the group maps the memory of one in another process. */
  boolean crossesProcesses() {
    return anyPair((one, other) -> reachEachOther(one, other) && !inOneProcess(one, other));
  }

  private interface PairTest {
    boolean test(int one, int other);
  }

  private boolean anyPair(PairTest pair) {
    return IntStream.range(0, ranks.size())
        .anyMatch(one -> IntStream.range(0, one).anyMatch(other -> pair.test(one, other)));
  }

  private boolean reachEachOther(int one, int other) {
    return Boolean.parseBoolean(reach.get(one).get(other))
        && Boolean.parseBoolean(reach.get(other).get(one));
  }

  private boolean inOneProcess(int one, int other) {
    return ranks.get(one).process().equals(ranks.get(other).process());
  }

  private boolean needsTest(int one, int other) {
    return reachEachOther(one, other)
        && !(inOneProcess(one, other) && ranks.get(one).device().equals(ranks.get(other).device()));
  }

  private boolean driverReports(RankInfo peer) {
    return !options.transportOnly()
        && Hosts.isThisHost(peer.host())
        && backend.canReach(peer.device(), peer.process().equals(ranks.get(rank).process()));
  }

  private void test(Cleanup cleanup) throws IOException {
    List<List<String>> offers =
        SetUpSteps.together(options.allGather(), () -> offerTestMemory(cleanup));
    ByteBuffer found = HostMemory.wholePages((1 + 2 * ranks.size()) * PATTERN_BYTES);
    SetUpSteps.together(
        options.allGather(),
        () -> {
          for (int peer = 0; peer < ranks.size(); peer++) {
            if (needsTest(rank, peer)) {
              storeAndLoad(peer, offers.get(peer));
            }
          }
          return List.of();
        });
    List<Boolean> passed = new ArrayList<>();
    reach =
        SetUpSteps.together(
            options.allGather(),
            () -> {
              backend.copy(
                  HostMemory.addressOf(found), memory, (1L + 2L * ranks.size()) * PATTERN_BYTES, 0);
              options.waitPolicy().await(backend, 0, "set-up");
              for (int peer = 0; peer < ranks.size(); peer++) {
                passed.add(
                    needsTest(rank, peer) ? hasArrived(peer, found) : reachEachOther(rank, peer));
              }
              return passed.stream().map(String::valueOf).toList();
            });
  }

  /** Returns the memory's names inside and outside this process. */
  private List<String> offerTestMemory(Cleanup cleanup) throws IOException {
    memory = backend.allocate(TEST_BYTES);
    if (memory == 0) {
      throw new IOException(backend.description() + " has no free memory");
    }
    String name = SharedDeviceMemory.publish(backend, memory);
    cleanup.add(() -> SharedDeviceMemory.release(name));
    backend.fill(memory, TEST_BYTES, (byte) 0, 0);
    backend.fill(memory, PATTERN_BYTES, patternOf(rank), 0);
    options.waitPolicy().await(backend, 0, "set-up");
    try {
      return List.of(name, backend.export(memory));
    } catch (IllegalStateException e) {
      LOG.debug("The device does not export memory", e);
      return List.of(name, "");
    }
  }

  private static byte patternOf(int rank) {
    return (byte) (1 + rank % 255);
  }

  private static int storedBy(int rank) {
    return (1 + rank) * PATTERN_BYTES;
  }

  private int loadedFrom(int peer) {
    return (1 + ranks.size() + peer) * PATTERN_BYTES;
  }

  private void storeAndLoad(int peer, List<String> offer) throws IOException {
    try (Cleanup attachment = new Cleanup()) {
      long theirs;
      if (inOneProcess(rank, peer)) {
        theirs = SharedDeviceMemory.retain(offer.get(0));
        attachment.add(() -> SharedDeviceMemory.release(offer.get(0)));
      } else if (offer.get(1).isEmpty()) {
        return;
      } else {
        theirs = backend.attach(offer.get(1));
        attachment.add(() -> backend.detach(theirs));
      }
      backend.copyByKernel(theirs + storedBy(rank), memory, PATTERN_BYTES, 0);
      backend.copyByKernel(memory + loadedFrom(peer), theirs, PATTERN_BYTES, 0);
      options.waitPolicy().drain(backend, 0);
    } catch (IllegalStateException e) {
      LOG.warn("Cannot use the device memory of rank {}: {}", peer, e.getMessage());
    }
  }

  private boolean hasArrived(int peer, ByteBuffer found) {
    boolean whole =
        IntStream.range(0, PATTERN_BYTES)
            .allMatch(
                i ->
                    found.get(storedBy(peer) + i) == patternOf(peer)
                        && found.get(loadedFrom(peer) + i) == patternOf(peer));
    if (!whole) {
      LOG.warn(
          "The driver reports access between the devices of ranks {} and {}, but it does not work, so rows pass through host memory. An IOMMU, PCIe ACS, MIG or separate containers can cause that",
          rank,
          peer);
    }
    return whole;
  }
}
