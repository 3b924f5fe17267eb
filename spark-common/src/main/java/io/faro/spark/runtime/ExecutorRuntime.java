package io.faro.spark.runtime;

import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import io.faro.spark.driver.DriverClient;
import io.faro.transport.Budget;
import io.faro.transport.Receiver;
import io.faro.transport.Secret;
import io.faro.transport.Transport;
import io.faro.transport.registry.TransportType;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.rpc.ThreadSafeRpcEndpoint;
import org.jspecify.annotations.Nullable;

/**
 * What an executor has once, for all parts of Faro: its settings, its budget and its transports.
 * The first part that needs it starts it, and it stops with the executor. Thread-safe.
 */
public final class ExecutorRuntime implements AutoCloseable {
  /** Opens transports with {@link ConnectionRouter#attach}. */
  public interface Opener {
    List<Transport> open(Budget budget, ConnectionRouter router);
  }

  private record Running(SparkEnv env, ExecutorRuntime runtime) {}

  /** A process runs one application at a time. */
  private static volatile @Nullable Running running;

  private final Settings settings;
  private final Budget budget;
  private final ConnectionRouter router = new ConnectionRouter();
  private final List<Transport> transports;
  private final BudgetSplit split;
  private final OutputBudget outputBudget;
  private final AtomicBoolean closed = new AtomicBoolean();

  /** A runtime that needs no Spark. In an executor, use {@link #of}. */
  public ExecutorRuntime(Settings settings, Opener opener) {
    this.settings = settings;
    budget =
        new Budget(
            settings.pinnedBytes(),
            settings.mappedBytes(),
            settings.get(Setting.MAX_REGIONS),
            settings.get(Setting.MAX_CONNECTIONS));
    transports = opener.open(budget, router);
    // Only now is the budget final: a device or the memlock limit may have lowered it.
    split = BudgetSplit.of(budget, settings.get(Setting.MAX_BUFFERS));
    budget.limitConnections(split.connections(), () -> {});
    outputBudget = new OutputBudget(budget, split, settings.pinnedBytesAreDerived());
  }

  /**
   * This executor's runtime. The first call asks the driver's endpoint, which must be open, for the
   * secret.
   */
  public static synchronized ExecutorRuntime of(SparkEnv env, Settings application) {
    Running known = running;
    if (known != null && known.env() == env && !known.runtime().closed.get()) {
      return known.runtime();
    }
    DriverClient driver = new DriverClient(env);
    Settings settings = application.withMemory(driver.memorySettings(env.executorId()));
    Secret secret = driver.secret();
    String host = env.blockManager().blockManagerId().host();
    ExecutorRuntime runtime =
        new ExecutorRuntime(
            settings,
            (budget, router) -> ConfiguredTransports.open(settings, host, secret, budget, router));
    running = new Running(env, runtime);
    env.rpcEnv()
        .setupEndpoint("FaroRuntime-" + UUID.randomUUID(), new StopListener(env.rpcEnv(), runtime));
    return runtime;
  }

  /** The budget of this process's runtime, if one has started. */
  public static Optional<Budget> runningBudget() {
    return Optional.ofNullable(running).map(known -> known.runtime().budget);
  }

  /** Spark stops its endpoints with the executor, also where Faro is not its shuffle manager. */
  private record StopListener(RpcEnv rpcEnv, ExecutorRuntime runtime)
      implements ThreadSafeRpcEndpoint {
    @Override
    public void onStop() {
      runtime.close();
    }
  }

  public Settings settings() {
    return settings;
  }

  public Budget budget() {
    return budget;
  }

  public BudgetSplit split() {
    return split;
  }

  public OutputBudget outputBudget() {
    return outputBudget;
  }

  /**
   * Returns the transports to their default user, in order of preference. Call it before any peer
   * has their addresses.
   *
   * @param onConnectionShortage as for {@link Budget#limitConnections}
   */
  public List<Transport> serve(
      Function<Transport, Receiver> receivers, Runnable onConnectionShortage) {
    transports.forEach(transport -> router.setDefault(transport, receivers.apply(transport)));
    budget.limitConnections(split.connections(), onConnectionShortage);
    return transports;
  }

  /**
   * False if a user would be worse off here than with transports of its own, for a reason that is
   * not the user's own limit. That is so if a transport that the host has did not open, or if the
   * memlock limit leaves less than {@code wantedBytes}.
   */
  public boolean suitsAnotherUser(long wantedBytes) {
    long present =
        settings.get(Setting.TRANSPORTS).stream()
            .filter(name -> TransportType.named(name).whyAbsent().isEmpty())
            .count();
    return !transports.isEmpty()
        && transports.stream().filter(transport -> !transport.address().isEmpty()).count()
            >= present
        && (!settings.pinnedBytesAreDerived() || outputBudget.lendableBytes() >= wantedBytes);
  }

  /** A {@link SharedTransportView} of each transport, for a user with connections of its own. */
  public List<Transport> share(Receiver receiver) {
    return transports.stream()
        .<Transport>map(
            transport -> new SharedTransportView(transport, router, outputBudget, receiver))
        .toList();
  }

  @Override
  public void close() {
    if (!closed.getAndSet(true)) {
      transports.forEach(Transport::close);
    }
  }
}
