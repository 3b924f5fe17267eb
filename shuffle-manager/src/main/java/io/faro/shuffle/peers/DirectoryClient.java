package io.faro.shuffle.peers;

import io.faro.shuffle.compat.SparkInternals;
import io.faro.shuffle.metrics.TaskReport;
import io.faro.transport.Secret;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.util.RpcUtils$;

/** An executor's side of the {@link DirectoryEndpoint}. */
public final class DirectoryClient implements Directory {
  private final RpcEndpointRef driver;
  private final org.apache.spark.SecurityManager security;

  public DirectoryClient(SparkEnv env) {
    driver = RpcUtils$.MODULE$.makeDriverRef(DirectoryEndpoint.NAME, env.conf(), env.rpcEnv());
    security = env.securityManager();
  }

  /**
   * The driver's token makes it this application's own. Spark's secret never crosses the network.
   */
  public Secret secret() {
    return secret(token(), security);
  }

  public static Secret secret(String token, org.apache.spark.SecurityManager security) {
    return new Secret(token + (security.isAuthenticationEnabled() ? security.getSecretKey() : ""));
  }

  public String token() {
    return (String) ask(DirectoryEndpoint.TOKEN, List.of());
  }

  /** The memory settings in which an executor's resource profile overrides the application's. */
  @SuppressWarnings("unchecked")
  public Map<String, String> memorySettings(String executorId) {
    return (Map<String, String>) ask(DirectoryEndpoint.MEMORY, List.of(executorId));
  }

  public void register(PeerInfo self) {
    ask(DirectoryEndpoint.REGISTER, List.of(self.toStrings()));
  }

  @Override
  public List<PeerInfo> lookUp(List<String> executorIds) {
    return Arrays.stream((String[][]) ask(DirectoryEndpoint.LOOK_UP, executorIds))
        .map(PeerInfo::fromStrings)
        .toList();
  }

  /** One message, with no reply, that reaches the driver ahead of the task's result. */
  public void report(TaskReport report) {
    driver.send(report.toMessage());
  }

  private Object ask(String verb, List<String> arguments) {
    return driver.askSync(
        Stream.concat(Stream.of(verb), arguments.stream()).toArray(String[]::new),
        SparkInternals.ANY);
  }
}
