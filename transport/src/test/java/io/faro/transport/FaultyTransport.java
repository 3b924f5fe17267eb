package io.faro.transport;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Wraps a real transport, and spoils the operations that a script names. */
public final class FaultyTransport extends WrappingTransport {
  public enum Step {
    ALLOCATE,
    REGISTER,
    CONNECT,
    READ,
    WRITE,
    SEND
  }

  public enum Fault {
    NONE,
    /** The step fails at once, and takes its connection along. */
    FAIL,
    /** The last byte of a read or a write, or any byte of a message, arrives changed. */
    FLIP,
    /** The operation vanishes, and fails at its deadline. */
    LOSE,
    /** The operation waits for {@link Script#resume}, as if its process were paused. */
    HOLD
  }

  /** The outcomes of each step's next attempts. Attempts beyond the script go well. */
  public static final class Script {
    private final Map<Step, Queue<Fault>> planned = new EnumMap<>(Step.class);
    private final Map<Step, Fault> always = new EnumMap<>(Step.class);
    private final CompletableFuture<Void> resumed = new CompletableFuture<>();
    private final Map<Step, Integer> attempts = new EnumMap<>(Step.class);
    private int injected;

    public synchronized void next(Step step, Fault... faults) {
      planned.computeIfAbsent(step, s -> new ArrayDeque<>()).addAll(List.of(faults));
    }

    /** What happens once the attempts named by {@link #next} are used up. */
    public synchronized void always(Step step, Fault fault) {
      always.put(step, fault);
    }

    public void resume() {
      resumed.complete(null);
    }

    public synchronized int injected() {
      return injected;
    }

    public synchronized int attempts(Step step) {
      return attempts.getOrDefault(step, 0);
    }

    synchronized Fault take(Step step) {
      attempts.merge(step, 1, Integer::sum);
      Queue<Fault> faults = planned.get(step);
      Fault fault =
          faults == null || faults.isEmpty()
              ? always.getOrDefault(step, Fault.NONE)
              : faults.remove();
      injected += fault == Fault.NONE ? 0 : 1;
      return fault;
    }
  }

  private final Script script;
  private final Random random = new Random(1);

  public FaultyTransport(Script script, Receiver receiver, Opener opener) throws IOException {
    super(receiver, opener);
    this.script = script;
  }

  @Override
  Connection newWrapper(Connection connection) {
    return new FaultyConnection(connection);
  }

  private void check(Step step) throws IOException {
    Fault fault = script.take(step);
    if (fault == Fault.HOLD) {
      script.resumed.join();
    } else if (fault != Fault.NONE) {
      throw new IOException("injected failure of " + step);
    }
  }

  @Override
  public Region allocate(int sizeBytes, Access access) throws IOException {
    check(Step.ALLOCATE);
    return real.allocate(sizeBytes, access);
  }

  @Override
  public Region register(Path file) throws IOException {
    check(Step.REGISTER);
    return real.register(file);
  }

  @Override
  public CompletableFuture<Connection> connect(String address, Deadline deadline) {
    try {
      check(Step.CONNECT);
      return super.connect(address, deadline);
    } catch (IOException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private final class FaultyConnection implements Connection {
    private final Connection real;

    FaultyConnection(Connection real) {
      this.real = real;
    }

    @Override
    public CompletableFuture<Void> read(Batch batch, Deadline deadline) {
      Fault fault = script.take(Step.READ);
      CompletableFuture<Void> done = run(fault, deadline, () -> real.read(batch, deadline));
      return fault == Fault.FLIP ? done.thenRun(() -> flip(batch)) : done;
    }

    @Override
    public CompletableFuture<Void> write(Batch batch, Deadline deadline) {
      Fault fault = script.take(Step.WRITE);
      if (fault == Fault.FLIP) {
        flip(batch);
      }
      // A paused process has checked its deadline already, and writes when it resumes.
      return run(
          fault,
          deadline,
          () -> real.write(batch, fault == Fault.HOLD ? Deadline.afterMs(60_000) : deadline));
    }

    @Override
    public CompletableFuture<Void> send(byte[] message, Deadline deadline) {
      Fault fault = script.take(Step.SEND);
      if (fault == Fault.FLIP) {
        message[random.nextInt(message.length)] ^= (byte) random.nextInt(1, 256);
      }
      return run(fault, deadline, () -> real.send(message, deadline));
    }

    private CompletableFuture<Void> run(
        Fault fault, Deadline deadline, Supplier<CompletableFuture<Void>> operation) {
      return switch (fault) {
        case NONE, FLIP -> operation.get();
        case FAIL -> fail(new IOException("injected failure"));
        case HOLD -> script.resumed.thenCompose(ignored -> operation.get());
        case LOSE ->
            new CompletableFuture<Void>()
                .completeOnTimeout(null, deadline.remainingMs(), TimeUnit.MILLISECONDS)
                .thenCompose(ignored -> fail(new DeadlineException("A lost operation")));
      };
    }

    private CompletableFuture<Void> fail(IOException cause) {
      real.close();
      return CompletableFuture.failedFuture(cause);
    }

    private static void flip(Batch batch) {
      int last = batch.size() - 1;
      int at = batch.localOffset(last) + batch.length(last) - 1;
      batch.local().memory().put(at, (byte) ~batch.local().memory().get(at));
    }

    @Override
    public Optional<ConnectionKeys> keys() {
      return real.keys();
    }

    @Override
    public boolean isOpen() {
      return real.isOpen();
    }

    @Override
    public void close() {
      real.close();
    }
  }
}
