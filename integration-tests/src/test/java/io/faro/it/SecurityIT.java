package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.Run;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Spark's security settings, one at a time. */
@Tag("cluster")
class SecurityIT {
  private static final String VERSION = SparkHome.NEWEST;
  private static final String AUTHENTICATE =
      "spark.authenticate=true spark.authenticate.secret=test";
  private static final List<String> JOBS =
      List.of("groupByKey", "smallOutputs", "javaSerializer", "sqlRepartition");

  @Test
  @Tag("slow")
  void neitherAStrangerNorAnotherApplicationGetsAConnection() throws Exception {
    String token = "none";
    for (String name : List.of("first", "second")) {
      Command run =
          Submit.remote("strangers-" + name)
              .with(AUTHENTICATE)
              .with(StrangerScenario.OTHER_TOKEN_KEY, token)
              .run(List.of("strangers"));
      StockComparison.ofScenes(run, "strangers").usedOnly("mapped", "read");
      token =
          run.output()
              .lines()
              .filter(line -> line.startsWith(StrangerScenario.TAG))
              .findFirst()
              .orElseThrow()
              .substring(StrangerScenario.TAG.length());
    }
  }

  @Test
  void encryptedBlocksTakeTheOneSidedPathsOnAnEncryptedNetwork() throws Exception {
    Submit submit =
        Submit.remote("io-encryption")
            .with(AUTHENTICATE)
            .with(
                "spark.io.encryption.enabled=true spark.network.crypto.enabled=true spark.faro.mode=required");
    StockComparison faro = StockComparison.of(submit, VERSION, SettingsIT.JOBS);
    faro.usedOnly("mapped", "read", "write");
    assertThat(faro.total("remote.retries")).isZero();
  }

  @Test
  @Tag("slow")
  void anEncryptedNetworkChangesNothingOnOneHost() throws Exception {
    StockComparison.of(
            Submit.faro("encrypted-one-host", VERSION)
                .with(AUTHENTICATE)
                .with("spark.authenticate.enableSaslEncryption=true"),
            VERSION,
            JOBS)
        .usedOnly("mapped");
  }

  @Test
  @Tag("slow")
  void anEncryptedNetworkUsesTcpBetweenHostsAndSaysSo() throws Exception {
    assertSealedUnder("spark.network.crypto.enabled", Submit.faro("encrypted-network", VERSION));
  }

  @Test
  @Tag("slow")
  void tlsUsesTcpBetweenHostsAndSaysSo(@TempDir Path folder) throws Exception {
    String store = folder.resolve("keys.p12").toString();
    Command.run(
            "keytool",
            List.of(
                Path.of(Workspace.java()).resolveSibling("keytool").toString(),
                "-genkeypair",
                "-keyalg",
                "RSA",
                "-dname",
                "CN=localhost",
                "-storepass",
                "password",
                "-keystore",
                store),
            Duration.ofMinutes(1))
        .succeeded();
    Submit submit =
        Submit.faro("tls", VERSION)
            .with("spark.ssl.rpc.protocol=TLSv1.3 spark.ssl.rpc.keyPassword=password");
    for (String kind : List.of("keyStore", "trustStore")) {
      submit
          .with("spark.ssl.rpc." + kind, store)
          .with("spark.ssl.rpc." + kind + "Password", "password");
    }
    assertSealedUnder("spark.ssl.rpc.enabled", submit);
  }

  /** Shared memory stands in for RDMA, which is sealed by default. */
  private static void assertSealedUnder(String key, Submit submit) throws Exception {
    submit
        .with(AUTHENTICATE)
        .with(key, "true")
        .with("spark.faro.mapPeers=false spark.faro.seal=always spark.faro.mode=required");
    StockComparison faro = StockComparison.of(Submit.reference(VERSION), submit.run(JOBS), JOBS);
    assertThat(faro.total("sealed.bytes")).isPositive().isEqualTo(faro.total(Run.REMOTE_BYTES));
  }
}
