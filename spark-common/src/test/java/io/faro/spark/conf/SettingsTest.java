package io.faro.spark.conf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
  private static SparkConf conf(String key, String value) {
    return new SparkConf(false).set(key, value);
  }

  @ParameterizedTest
  @CsvSource({
    "mode,fast",
    "mode,''",
    "transports,'shm,tcp'",
    "transports,','",
    "mapPeers,yes",
    "timeout,0",
    "timeout,soon",
    "timeout,9999999999999999999d",
    "pinned.max,1k",
    "pinned.max,1.5g",
    "buffers.max,auto",
    "regions.max,-1",
    "shm.dir,shm",
    "verbs.port,70000",
    "verbs.interface,10.0.0.0/40"
  })
  void aWrongValueIsRefusedByName(String name, String value) {
    assertThatThrownBy(() -> Settings.of(conf("spark.faro." + name, value)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageStartingWith("spark.faro." + name + " is '" + value + "', but it must be ");
  }

  @Test
  void valuesAreReadAsSparkReadsThem() {
    Settings settings =
        Settings.of(
            conf("spark.faro.mode", " Required ")
                .set("spark.faro.transports", "VERBS , shm")
                .set("spark.faro.pinned.max", " 1GB")
                .set("spark.faro.coolOff", "5")
                .set("spark.faro.timeout", "AUTO")
                .set("spark.network.timeout", "3min"));
    assertThat(settings.mode()).isEqualTo(Mode.REQUIRED);
    assertThat(settings.get(Setting.TRANSPORTS)).containsExactly("verbs", "shm");
    assertThat(settings.pinnedBytes()).isEqualTo(1L << 30);
    assertThat(settings.get(Setting.COOL_OFF)).isEqualTo(5000);
    assertThat(settings.timeoutMs()).isEqualTo(180_000);
  }

  @ParameterizedTest
  @ValueSource(strings = {"spark.shuffle.push.enabled", "spark.shuffle.useOldFetchProtocol"})
  void requiredModeRefusesWhatNeedsTcp(String key) {
    assertThatThrownBy(() -> Settings.of(conf(key, "true").set("spark.faro.mode", "required")))
        .hasMessageContaining("forbids TCP, but " + key);
  }

  @Test
  void requiredModeRefusesReplicas() {
    assertThatThrownBy(
            () -> Settings.of(conf("spark.faro.replicas", "1").set("spark.faro.mode", "required")))
        .hasMessageContaining("forbids TCP, but spark.faro.replicas");
  }

  @Test
  void theReferencePageSaysWhatBecomesOfEachOfSparksShuffleSettings() throws IOException {
    List<Pattern> listed =
        Pattern.compile("`(spark\\.(?:shuffle|reducer)\\.[a-zA-Z][a-zA-Z.]*\\*?)`")
            .matcher(Files.readString(Path.of(System.getProperty("faro.root"), "docs/settings.md")))
            .results()
            .map(found -> Pattern.compile(found.group(1).replace("*", ".*")))
            .toList();
    var unused = org.apache.spark.internal.config.package$.MODULE$.SHUFFLE_COMPRESS();
    List<String> keys =
        org.apache.spark.internal.config.ConfigEntry$.MODULE$.knownConfigs().keySet().stream()
            .filter(key -> key.matches("spark\\.(shuffle|reducer)\\..*"))
            .toList();
    assertThat(keys).hasSizeGreaterThan(50);
    assertThat(keys)
        .filteredOn(key -> listed.stream().noneMatch(each -> each.matcher(key).matches()))
        .isEmpty();
  }

  @Test
  void theBudgetFollowsTheMemoryOfAResourceProfile() {
    Settings application = Settings.of(conf("spark.executor.memory", "1g"));
    assertThat(List.of(application.pinnedBytes(), application.mappedBytes()))
        .containsExactly(96L << 20, 48L << 20);
    assertThat(application.withMemory(Map.of("spark.executor.memory", "40960m")).pinnedBytes())
        .isEqualTo(1L << 30);
    assertThat(
            application.withMemory(Map.of("spark.executor.memoryOverhead", "128m")).mappedBytes())
        .isEqualTo(16L << 20);
  }

  @Test
  void sparksDefaultsComeFromItsOwnEntriesInTheirUnits() {
    SparkSettings spark = Settings.of(new SparkConf(false)).spark();
    assertThat(spark.maxBytesInFlight()).isEqualTo(48L << 20);
    assertThat(spark.lz4FrameBytes()).isEqualTo(32 << 10);
    assertThat(spark.spills())
        .isEqualTo(new SpillSettings(5 << 20, Integer.MAX_VALUE, Long.MAX_VALUE, 10_000, 32 << 10));
    assertThatThrownBy(() -> Settings.of(conf("spark.reducer.maxSizeInFlight", "lots")))
        .hasMessageStartingWith("spark.reducer.maxSizeInFlight is 'lots'");
  }

  @Test
  void aBuildOfSparkWithoutAnEntryMakesFaroStepAside() {
    assertThat(Settings.ifReadable(new SparkConf(false))).isPresent();
    var entries = org.apache.spark.internal.config.ConfigEntry$.MODULE$.knownConfigs();
    var removed = entries.remove("spark.shuffle.sync");
    try {
      assertThat(Settings.ifReadable(new SparkConf(false))).isEmpty();
      assertThatThrownBy(() -> Settings.ifReadable(conf("spark.faro.mode", "required")))
          .hasMessageContainingAll(
              "forbids TCP, but this build of Spark differs", "spark.shuffle.sync");
    } finally {
      entries.put(removed.key(), removed);
    }
  }

  @Test
  void anUnknownKeyNamesTheNearest() {
    assertThat(
            Setting.unknownKeys(conf("spark.faro.transport", "shm").set("spark.faro.mode", "auto")))
        .containsExactly(
            "Faro has no setting spark.faro.transport. Did you mean spark.faro.transports?");
  }

  @Test
  void sparksOwnSettingsMayHaveSpacesCapitalsAndReferences() {
    SparkSettings spark =
        Settings.of(
                conf("spark.shuffle.compress", " FALSE ")
                    .set("spark.reducer.maxReqsInFlight", " 7")
                    .set("spark.site.secure", "True")
                    .set("spark.network.crypto.enabled", "${spark.site.secure}"))
            .spark();
    assertThat(spark.compression()).isEqualTo(SparkSettings.Compression.NONE);
    assertThat(spark.maxRequestsInFlight()).isEqualTo(7);
    assertThat(spark.wireEncryption()).contains("spark.network.crypto.enabled");
  }

  @Test
  void anEncryptedNetworkAllowsRdmaOnlyWithSeals() {
    SparkConf conf = conf("spark.ssl.rpc.enabled", "true").set("spark.faro.mode", "required");
    SparkSettings spark = Settings.of(conf).spark();
    assertThatThrownBy(() -> Settings.of(conf.set("spark.faro.seal", "off")))
        .hasMessageContainingAll("spark.faro.seal=off", "spark.ssl.rpc.enabled", "Set it to auto");
    assertThat(spark.wireEncryption()).isPresent();
    // MoE's ranks use the transports even where the shuffle does not.
    assertThatThrownBy(() -> Settings.of(conf.set("spark.faro.mode", "off")))
        .hasMessageContaining("spark.faro.seal=off");
  }

  @Test
  void requiredModeRefusesToLeaveOutputsToTheShuffleService() {
    SparkConf conf =
        conf("spark.dynamicAllocation.enabled", "true").set("spark.faro.mode", "required");
    assertThat(Settings.of(conf).mode()).isEqualTo(Mode.REQUIRED);
    assertThatThrownBy(() -> Settings.of(conf.set("spark.shuffle.service.enabled", "true")))
        .hasMessageContaining("forbids TCP, but spark.dynamicAllocation.enabled");
  }
}
