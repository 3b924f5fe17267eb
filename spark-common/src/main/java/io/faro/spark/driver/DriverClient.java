package io.faro.spark.driver;

import io.faro.spark.compat.SparkInternals;
import io.faro.transport.Secret;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcEndpointNotFoundException;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.util.RpcUtils$;

/** An executor's side of the {@link DriverEndpoint}. */
public final class DriverClient implements PeerDirectory {
  private final RpcEndpointRef driver;
  private final org.apache.spark.SecurityManager security;

  public DriverClient(SparkEnv env) {
    driver = RpcUtils$.MODULE$.makeDriverRef(DriverEndpoint.NAME, env.conf(), env.rpcEnv());
    security = env.securityManager();
  }

  /** Whether the driver has opened its endpoint. */
  public static boolean isServed(SparkEnv env) {
    try {
      var unused = new DriverClient(env);
      return true;
    } catch (Exception e) { // Spark's RPC throws checked exceptions that it does not declare.
      if (e.getCause() instanceof RpcEndpointNotFoundException) {
        return false;
      }
      throw e;
    }
  }

  /** The driver's token makes it this application's own. Spark's secret is never sent. */
  public Secret secret() {
    return secret(token(), security);
  }

  public static Secret secret(String token, org.apache.spark.SecurityManager security) {
    return new Secret(token + (security.isAuthenticationEnabled() ? security.getSecretKey() : ""));
  }

  public String token() {
    return (String) ask(DriverEndpoint.TOKEN, List.of());
  }

  /** The memory settings in which an executor's resource profile overrides the application's. */
  @SuppressWarnings("unchecked")
  public Map<String, String> memorySettings(String executorId) {
    return (Map<String, String>) ask(DriverEndpoint.MEMORY, List.of(executorId));
  }

  public void register(PeerInfo self) {
    ask(DriverEndpoint.REGISTER, List.of(self.toStrings()));
  }

  @Override
  public List<PeerInfo> lookUp(List<String> executorIds) {
    return Arrays.stream((String[][]) ask(DriverEndpoint.LOOK_UP, executorIds))
        .map(PeerInfo::fromStrings)
        .toList();
  }

  @Override
  public boolean knowsOtherHosts() {
    return (Boolean) ask(DriverEndpoint.SEVERAL_HOSTS, List.of());
  }

  /** Gives a text to the next round of a group's {@link Meetings}. */
  public void post(String group, int member, int members, String text) {
    ask(
        DriverEndpoint.POST,
        List.of(group, Integer.toString(member), Integer.toString(members), text));
  }

  /** All members' texts of that round, or none while some are missing. */
  public List<String> collect(String group, int member) {
    return List.of(
        (String[]) ask(DriverEndpoint.COLLECT, List.of(group, Integer.toString(member))));
  }

  /** One message, with no reply, that reaches the driver ahead of the task's result. */
  public void report(Object[] report) {
    driver.send(report);
  }

  private Object ask(String verb, List<String> arguments) {
    return driver.askSync(
        Stream.concat(Stream.of(verb), arguments.stream()).toArray(String[]::new),
        SparkInternals.ANY);
  }
}
