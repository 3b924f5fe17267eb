package io.faro.spark.driver;

import io.faro.spark.compat.ResourceProfiles;
import io.faro.spark.compat.SparkInternals;
import io.faro.transport.Secret;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.rpc.ThreadSafeRpcEndpoint;
import org.jspecify.annotations.Nullable;
import scala.PartialFunction;
import scala.runtime.BoxedUnit;

/**
 * The driver's endpoint. It hands out addresses, each executor's memory and the application's
 * random token, and passes the executors' reports on. Spark calls it on one thread at a time, in
 * the order of arrival.
 */
public final class DriverEndpoint implements ThreadSafeRpcEndpoint {
  static final String NAME = "FaroDirectory";
  static final String TOKEN = "token";
  static final String REGISTER = "register";
  static final String LOOK_UP = "lookUp";
  static final String MEMORY = "memory";
  static final String SEVERAL_HOSTS = "severalHosts";
  static final String POST = "post";
  static final String COLLECT = "collect";
  private static final String FLUSH = "flush";

  /** Executors come and go for as long as an application runs. The least asked for are dropped. */
  private static final int MAX_EXECUTORS = 20_000;

  private static @Nullable DriverEndpoint current;

  private final RpcEnv rpcEnv;
  private final String token = Secret.randomText();
  private final Map<String, String[]> executors = new LinkedHashMap<>(16, 0.75f, true);
  private final Meetings meetings = new Meetings();
  private @Nullable String firstHost;
  private boolean hasSeveralHosts;
  private volatile Consumer<Object[]> observer = report -> {};

  private DriverEndpoint(RpcEnv rpcEnv) {
    this.rpcEnv = rpcEnv;
  }

  /** The application's one endpoint, which the first call opens. Call it on the driver. */
  public static synchronized DriverEndpoint of(SparkEnv env) {
    DriverEndpoint endpoint = current;
    if (endpoint == null || endpoint.rpcEnv != env.rpcEnv()) {
      endpoint = new DriverEndpoint(env.rpcEnv());
      env.rpcEnv().setupEndpoint(NAME, endpoint);
      current = endpoint;
    }
    return endpoint;
  }

  /** Gives the observer each message of {@link DriverClient#report}, on the endpoint's thread. */
  public void reportTo(Consumer<Object[]> observer) {
    this.observer = observer;
  }

  /** Returns when the observer has had the reports of all tasks that have ended. */
  public void awaitReports() {
    self().askSync(new String[] {FLUSH}, SparkInternals.ANY);
  }

  @Override
  public RpcEnv rpcEnv() {
    return rpcEnv;
  }

  @Override
  public PartialFunction<Object, BoxedUnit> receive() {
    return SparkInternals.handler(report -> observer.accept((Object[]) report));
  }

  @Override
  public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext caller) {
    return SparkInternals.handler(request -> caller.reply(answer((String[]) request)));
  }

  private Object answer(String[] request) {
    String[] arguments = Arrays.copyOfRange(request, 1, request.length);
    return switch (request[0]) {
      case TOKEN -> token;
      case MEMORY -> new HashMap<>(ResourceProfiles.memorySettings(arguments[0]));
      case FLUSH -> true;
      case SEVERAL_HOSTS -> hasSeveralHosts;
      case LOOK_UP ->
          Arrays.stream(arguments)
              .map(executors::get)
              .filter(Objects::nonNull)
              .toArray(String[][]::new);
      case POST -> {
        meetings.post(
            arguments[0],
            Integer.parseInt(arguments[1]),
            Integer.parseInt(arguments[2]),
            arguments[3]);
        yield true;
      }
      case COLLECT -> meetings.collect(arguments[0], Integer.parseInt(arguments[1]));
      case REGISTER -> register(arguments);
      default ->
          throw new IllegalArgumentException(
              "Unknown request " + request[0] + "; do all nodes have the same faro.jar?");
    };
  }

  private boolean register(String[] info) {
    PeerInfo executor = PeerInfo.fromStrings(info);
    firstHost = Objects.requireNonNullElse(firstHost, executor.address().host());
    hasSeveralHosts |= !firstHost.equals(executor.address().host());
    executors.put(executor.executorId(), info);
    if (executors.size() > MAX_EXECUTORS) {
      executors.remove(executors.keySet().iterator().next());
    }
    return true;
  }
}
