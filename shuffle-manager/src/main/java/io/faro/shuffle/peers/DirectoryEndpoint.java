package io.faro.shuffle.peers;

import io.faro.shuffle.compat.SparkInternals;
import io.faro.shuffle.metrics.Counters;
import io.faro.shuffle.metrics.TaskReport;
import io.faro.transport.Secret;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.rpc.ThreadSafeRpcEndpoint;
import org.jspecify.annotations.Nullable;
import scala.PartialFunction;
import scala.runtime.AbstractPartialFunction;
import scala.runtime.BoxedUnit;

/**
 * The driver's endpoint. It hands out addresses, each executor's memory and the application's
 * random token, and adds up the executors' counters. Spark calls it on one thread at a time, in the
 * order of arrival.
 */
public final class DirectoryEndpoint implements ThreadSafeRpcEndpoint {
  static final String NAME = "FaroDirectory";
  static final String TOKEN = "token";
  static final String REGISTER = "register";
  static final String LOOK_UP = "lookUp";
  static final String MEMORY = "memory";
  private static final String TOTALS = "totals";

  /** Executors come and go for as long as an application runs. The least asked for are dropped. */
  private static final int MAX_EXECUTORS = 20_000;

  private static volatile @Nullable DirectoryEndpoint current;

  private final RpcEnv rpcEnv;
  private final String token = Secret.randomText();
  private final Map<String, String[]> executors = new LinkedHashMap<>(16, 0.75f, true);
  private final Consumer<TaskReport> observer;
  private final Counters totals;
  private final Function<String, Map<String, String>> memorySettings;

  private DirectoryEndpoint(
      RpcEnv rpcEnv,
      Consumer<TaskReport> observer,
      Counters totals,
      Function<String, Map<String, String>> memorySettings) {
    this.memorySettings = memorySettings;
    this.rpcEnv = rpcEnv;
    this.observer = observer;
    this.totals = totals;
  }

  /** The observer adds each report to {@code totals}. Memory settings are by executor id. */
  public static void open(
      RpcEnv rpcEnv,
      Consumer<TaskReport> observer,
      Counters totals,
      Function<String, Map<String, String>> memorySettings) {
    DirectoryEndpoint endpoint = new DirectoryEndpoint(rpcEnv, observer, totals, memorySettings);
    rpcEnv.setupEndpoint(NAME, endpoint);
    current = endpoint;
  }

  /** Asks through the inbox, so the answer follows the reports of all tasks that have ended. */
  public static Counters totals(RpcEnv rpcEnv) {
    Counters counters = new Counters();
    DirectoryEndpoint endpoint = current;
    if (endpoint != null && endpoint.rpcEnv == rpcEnv) {
      counters.addAll((long[]) endpoint.self().askSync(new String[] {TOTALS}, SparkInternals.ANY));
    }
    return counters;
  }

  @Override
  public RpcEnv rpcEnv() {
    return rpcEnv;
  }

  @Override
  public PartialFunction<Object, BoxedUnit> receive() {
    return handler(report -> observer.accept(TaskReport.fromMessage((Object[]) report)));
  }

  @Override
  public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext caller) {
    return handler(request -> caller.reply(answer((String[]) request)));
  }

  private Object answer(String[] request) {
    String[] arguments = Arrays.copyOfRange(request, 1, request.length);
    return switch (request[0]) {
      case TOKEN -> token;
      case MEMORY -> new HashMap<>(memorySettings.apply(arguments[0]));
      case TOTALS -> totals.toArray();
      case LOOK_UP ->
          Arrays.stream(arguments)
              .map(executors::get)
              .filter(Objects::nonNull)
              .toArray(String[][]::new);
      case REGISTER -> register(arguments);
      default ->
          throw new IllegalArgumentException(
              "Unknown request " + request[0] + "; do all nodes have the same faro.jar?");
    };
  }

  private boolean register(String[] info) {
    executors.put(PeerInfo.fromStrings(info).executorId(), info);
    if (executors.size() > MAX_EXECUTORS) {
      executors.remove(executors.keySet().iterator().next());
    }
    return true;
  }

  private static PartialFunction<Object, BoxedUnit> handler(Consumer<Object> action) {
    return new AbstractPartialFunction<Object, BoxedUnit>() {
      @Override
      public boolean isDefinedAt(Object message) {
        return true;
      }

      @Override
      public BoxedUnit apply(Object message) {
        action.accept(message);
        return BoxedUnit.UNIT;
      }
    };
  }
}
