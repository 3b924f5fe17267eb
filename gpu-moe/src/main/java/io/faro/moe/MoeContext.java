package io.faro.moe;

import io.faro.moe.backend.Backend;
import io.faro.moe.backend.HostMemory;
import io.faro.moe.exchange.Exchange;
import io.faro.moe.exchange.RankResources;
import io.faro.moe.exchange.collective.LoadingSignal;
import io.faro.moe.exchange.group.ExchangeOptions;
import io.faro.moe.exchange.group.Group;
import io.faro.moe.exchange.group.PeerAccess;
import io.faro.moe.exchange.group.SetUpSteps;
import io.faro.moe.exchange.path.BatchSlot;
import io.faro.moe.ring.RingCounters;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One rank of an MoE layer. It owns the buffers that all ranks exchange rows through, and allocates
 * no device memory from batch to batch. One thread uses it at a time.
 *
 * <p>{@link #open}, {@link #dispatch}, {@link #combine} and {@link #close} are collective: all
 * ranks call them in the same order. If one rank's arguments are wrong, all get an
 * IllegalArgumentException before any row moves, and can go on. After an IOException, which names
 * the rank and the phase, the context can only be closed.
 */
public final class MoeContext implements AutoCloseable {
  final Backend backend;
  final RankResources resources;
  private final Exchange exchange;
  private final MoeConfig config;
  private final int rank;
  private final List<Dispatched> handles = new ArrayList<>();
  private final Set<DeviceBuffer> buffers = new HashSet<>();
  private final Set<DeviceStream> streams = new HashSet<>();
  private ByteBuffer bounce = ByteBuffer.allocateDirect(0);
  private boolean closed;

  private MoeContext(MoeConfig config, int rank, Backend backend, RankResources resources) {
    this.config = config;
    this.rank = rank;
    this.backend = backend;
    this.resources = resources;
    exchange = new Exchange(resources);
  }

  /** A lone rank. */
  public static MoeContext open(MoeConfig config, Device device) throws IOException {
    return open(config, device, Rendezvous.inProcess(1).get(0), MoeOptions.DEFAULTS);
  }

  /**
   * Meets the other ranks, allocates, and chooses a path to each.
   *
   * @throws IllegalArgumentException with the bytes that are needed, if the buffers do not fit
   * @throws IllegalStateException if the device cannot be used
   */
  public static MoeContext open(
      MoeConfig config, Device device, Rendezvous rendezvous, MoeOptions options)
      throws IOException {
    ExchangeOptions exchangeOptions = options.forExchange(rendezvous);
    Backend backend = SetUpSteps.openTogether(exchangeOptions, device::open);
    MoeContext context;
    try {
      context =
          new MoeContext(
              config,
              rendezvous.rank(),
              backend,
              new RankResources(config.shape, backend, exchangeOptions));
    } catch (IOException | RuntimeException e) {
      backend.close();
      throw e;
    }
    try {
      context.resources.slots().forEach(slot -> context.handles.add(new Dispatched(context, slot)));
      context.resources.startResident();
      return context;
    } catch (IOException | RuntimeException e) {
      context.close();
      throw e;
    }
  }

  /**
   * Sends each token to the ranks of its experts. The inputs are read on {@code stream}, so they
   * must be ready there ({@link DeviceStream#waitFor}), and are free again after its work.
   *
   * <p>A lone rank does not wait for its stream, unless {@link LowLatency#ON}. It reports an
   * invalid expert id at its next wait, and that token's output is NaN.
   *
   * @param tokens {@code count} rows of {@code hidden} values
   * @param expertIds {@code topK} ints for each token; -1 skips a choice, whatever its weight
   * @param weights a float beside each id
   */
  public Dispatched dispatch(
      DeviceBuffer tokens,
      DeviceBuffer expertIds,
      DeviceBuffer weights,
      int count,
      DeviceStream stream)
      throws IOException {
    String refusal =
        count < 0 || count > config.capacity()
            ? "The batch has %s tokens, but the capacity is %s. Split it, or raise the capacity"
                .formatted(count, config.capacity())
            : null;
    refusal =
        check(refusal, "tokens", tokens, count, config.shape.outputBytes(), config.type().bytes());
    refusal = check(refusal, "expertIds", expertIds, count, 4 * config.topK(), 4);
    refusal = check(refusal, "weights", weights, count, 4 * config.topK(), 4);
    refusal = check(refusal, stream);
    BatchSlot slot =
        refusal != null
            ? exchange.dispatch(0, 0, 0, 0, 0, refusal)
            : exchange.dispatch(
                tokens.address(),
                expertIds.address(),
                weights.address(),
                count,
                stream.handle(),
                null);
    return handles.get(resources.slots().indexOf(slot));
  }

  /** {@link #combine(Dispatched, DeviceBuffer, boolean, DeviceStream)} without dividing. */
  public void combine(Dispatched batch, DeviceBuffer output, DeviceStream stream)
      throws IOException {
    combine(batch, output, false, stream);
  }

  /**
   * Gives each dispatched token the weighted sum of its experts' outputs, added in fp32 in a fixed
   * order. A token without experts gets zeros. The experts' work must be on {@code stream} or
   * finished, and the output is ready on that stream.
   *
   * @param normalise whether to divide by the sum of the token's weights, unless that is 0
   * @throws IllegalStateException if the batch is not in flight in this context. Only this rank
   *     hears of that; the others wait for its next call.
   */
  public void combine(Dispatched batch, DeviceBuffer output, boolean normalise, DeviceStream stream)
      throws IOException {
    batch.checkInFlight(this);
    String refusal =
        check(
            check(null, stream),
            "output",
            output,
            batch.slot.tokens(),
            config.shape.outputBytes(),
            config.type().bytes());
    exchange.combine(
        batch.slot,
        refusal != null ? 0 : output.address(),
        normalise,
        refusal != null ? 0 : stream.handle(),
        refusal);
  }

  /** Whether any rank says true, such as that it has another batch. It is collective. */
  public boolean anyRank(boolean mine) throws IOException {
    return exchange.anyRank(mine);
  }

  /** Internal. All ranks run work of any length, and if it fails on one, all hear the cause. */
  public void loadTogether(LoadingSignal.Work<?> work) throws IOException {
    resources.loadTogether(work);
  }

  // These return what is wrong and do not throw, because the other ranks must hear of it too.

  private @Nullable String check(@Nullable String earlier, @Nullable DeviceStream stream) {
    return earlier != null || (stream != null && stream.isOpenIn(this))
        ? earlier
        : "stream is null, closed or another context's. Wrap its handle to share it";
  }

  private @Nullable String check(
      @Nullable String earlier,
      String name,
      @Nullable DeviceBuffer buffer,
      long count,
      int tokenBytes,
      int alignment) {
    if (earlier != null) {
      return earlier;
    } else if (buffer == null || buffer.isFreed()) {
      return name + " is null or has been freed";
    } else if (buffer.context != this) {
      return name + " belongs to another context. Wrap its address, if it is on the same device";
    } else if (buffer.sizeBytes() < count * tokenBytes) {
      return "%s has %s bytes, but %s tokens need %s"
          .formatted(name, buffer.sizeBytes(), count, count * tokenBytes);
    }
    return buffer.address() % alignment == 0
        ? null
        : name + " must start on a multiple of " + alignment + " bytes";
  }

  /** Memory with any content. */
  public DeviceBuffer allocate(long bytes) {
    checkOpen();
    long address =
        bytes < 0 || bytes > backend.freeBytes() ? 0 : backend.allocate(Math.max(1, bytes));
    if (address == 0) {
      throw new IllegalArgumentException(
          "Cannot allocate %s bytes: %s has %s free"
                  .formatted(bytes, backend.description(), backend.freeBytes())
              + Group.sharingNote(ranksOnThisGpu()));
    }
    DeviceBuffer buffer = wrap(address, bytes);
    buffers.add(buffer);
    return buffer;
  }

  /** Host memory that copies to and from the device without making the host wait. */
  public HostBuffer allocateHost(int bytes) {
    checkOpen();
    return new HostBuffer(this, bytes);
  }

  /** Memory of your own on this device. Faro cannot check the address, and never frees it. */
  public DeviceBuffer wrap(long address, long bytes) {
    return new DeviceBuffer(this, address, bytes, null);
  }

  /** A stream that does not wait for CUDA's default stream. */
  public DeviceStream newStream() {
    checkOpen();
    DeviceStream stream = new DeviceStream(this, backend.newStream(), true);
    streams.add(stream);
    return stream;
  }

  /** A CUstream of your own, in the device's primary context; 0 is the default stream. */
  public DeviceStream wrapStream(long handle) {
    return new DeviceStream(this, handle, false);
  }

  public MoeConfig config() {
    return config;
  }

  public int rank() {
    return rank;
  }

  /** "cpu" or "cuda". */
  public String backend() {
    return backend.name();
  }

  /** Such as "NVIDIA H100 80GB HBM3". */
  public String deviceName() {
    return backend.description();
  }

  /** How rows reach each rank, this one included: "direct", "ipc", "shm" or "verbs". */
  public List<String> paths() {
    return resources.peers().stream()
        .map(
            peer ->
                peer.kind() == PeerAccess.Kind.STAGED
                    ? peer.transport()
                    : peer.kind().name().toLowerCase(Locale.ROOT))
        .toList();
  }

  /** The other ranks that work on this rank's GPU, and so share its memory and its time. */
  public List<Integer> ranksOnThisGpu() {
    return resources.ranksOnThisGpu();
  }

  /** The device memory that the context holds, without what you have allocated. */
  public long deviceBytes() {
    return resources.deviceBytes();
  }

  /** The bytes that this rank has sent by transport WRITE. */
  public long transportBytes() {
    return resources.stagedBytes();
  }

  /**
   * The resident kernel's launches, sent, answered, polls, emptyPolls and invalidSlots, its
   * self-test included. The last three lag by some polls. It is empty if this rank has no such
   * kernel.
   */
  public Map<String, Long> ringCounters() {
    RingCounters counters = resources.ringCounters();
    return counters == null
        ? Map.of()
        : Map.of(
            "launches", counters.launches(),
            "sent", counters.sent(),
            "answered", counters.answered(),
            "polls", counters.polls(),
            "emptyPolls", counters.emptyPolls(),
            "invalidSlots", counters.invalidSlots());
  }

  boolean isClosed() {
    return closed;
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("The context has been closed");
    }
  }

  /** Whether the caller may now free it. */
  boolean disown(Object owned) {
    return !resources.isAbandoned() && (buffers.remove(owned) || streams.remove(owned));
  }

  ByteBuffer bounce(int bytes) {
    if (bounce.capacity() < bytes) {
      bounce = ByteBuffer.allocateDirect(Integer.highestOneBit(2 * bytes - 1));
    }
    return bounce.limit(bytes);
  }

  /**
   * Waits for this rank's batches and for the other ranks, then frees all buffers and streams. If a
   * kernel does not end within the time-out, it returns and leaves them allocated.
   */
  @Override
  public void close() {
    if (!closed) {
      List<Long> handlesOfStreams =
          streams.stream()
              .filter(stream -> stream.isOpenIn(this))
              .map(DeviceStream::handle)
              .toList();
      closed = true;
      resources.close(handlesOfStreams);
      if (resources.isAbandoned()) {
        HostMemory.keepForever(this);
        return;
      }
      streams.forEach(DeviceStream::destroy);
      List.copyOf(buffers).forEach(DeviceBuffer::close);
      backend.close();
    }
  }
}
