package io.faro.spark.conf;

import io.faro.spark.compat.SparkConfig;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.zip.Checksum;
import org.apache.spark.io.LZ4CompressionCodec;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;

/**
 * The settings of Spark's that Faro honours.
 *
 * @param obstacle why Faro must leave every shuffle to Spark, if it must
 * @param wireEncryption the setting by which Spark encrypts its network, if it does
 * @param whyOwnersLeave why outputs will outlive their executors by design, if they will
 * @param streamsConcatenate whether blocks, once compressed, can be joined and read as one
 * @param codecHasThreads whether a stream compresses on threads of its own, while its writer goes
 *     on
 * @param mergeEncodesAnew whether Spark's serialised writer decodes its spills to merge them
 */
public record SparkSettings(
    Optional<String> obstacle,
    Optional<String> wireEncryption,
    Optional<String> whyOwnersLeave,
    Compression compression,
    boolean streamsConcatenate,
    boolean codecHasThreads,
    boolean encrypted,
    int lz4FrameBytes,
    boolean checksumsEnabled,
    String checksumAlgorithm,
    boolean mergeEncodesAnew,
    long maxBytesInFlight,
    int maxRequestsInFlight,
    int maxBlocksInFlightPerPeer,
    SpillSettings spills,
    boolean syncWrites) {
  private static final String LOCAL_DISK_IO =
      "org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO";

  /** Spark 3.5 has no entry for it. */
  private static final long LEAST_OVERHEAD_MB_OF_SPARK_3 = 384;

  public enum Compression {
    NONE,
    LZ4,
    OTHER
  }

  static SparkSettings of(SettingsReader conf) {
    SparkConfig spark = conf.spark();
    String codec = spark.text("spark.io.compression.codec").toLowerCase(Locale.ROOT);
    boolean compress = spark.flag("spark.shuffle.compress");
    boolean lz4 =
        codec.equals("lz4") || codec.equalsIgnoreCase(LZ4CompressionCodec.class.getName());
    boolean encrypted = spark.flag("spark.io.encryption.enabled");
    boolean concatenate =
        !encrypted
            && (!compress
                || codec.matches(
                    "lz4|lzf|snappy|zstd|org\\.apache\\.spark\\.io\\.(lz4|lzf|snappy|zstd)compressioncodec"));
    boolean checksums = spark.flag("spark.shuffle.checksum.enabled");
    return new SparkSettings(
        findObstacle(conf),
        firstOn(
            conf,
            "spark.network.crypto.enabled",
            "spark.authenticate.enableSaslEncryption",
            "spark.ssl.rpc.enabled"),
        firstOn(conf, "spark.dynamicAllocation.enabled")
            .filter(key -> conf.isOn("spark.shuffle.service.enabled"))
            .map(key -> key + " leaves outputs to the external shuffle service"),
        !compress ? Compression.NONE : lz4 ? Compression.LZ4 : Compression.OTHER,
        concatenate,
        compress && hasThreads(codec, conf),
        encrypted,
        spark.number("spark.io.compression.lz4.blockSize").intValue(),
        checksums,
        spark.text("spark.shuffle.checksum.algorithm").toUpperCase(Locale.ROOT),
        !concatenate || !spark.flag("spark.shuffle.unsafe.fastMergeEnabled"),
        spark.number("spark.reducer.maxSizeInFlight").longValue() << 20,
        spark.number("spark.reducer.maxReqsInFlight").intValue(),
        spark.number("spark.reducer.maxBlocksInFlightPerAddress").intValue(),
        SpillSettings.of(conf),
        spark.flag("spark.shuffle.sync"));
  }

  private static boolean hasThreads(String codec, SettingsReader conf) {
    String workers = "spark.io.compression.zstd.workers";
    return codec.contains("lzf")
        ? conf.isOn("spark.io.compression.lzf.parallel.enabled")
        : codec.contains("zstd")
            && SparkConfig.isKnown(workers)
            && conf.spark().number(workers).intValue() > 0;
  }

  private static Optional<String> findObstacle(SettingsReader conf) {
    String plugin = conf.spark().text("spark.shuffle.sort.io.plugin.class");
    if (!plugin.equals(LOCAL_DISK_IO)) {
      return Optional.of(
          "spark.shuffle.sort.io.plugin.class is " + plugin + ", whose storage Faro cannot read");
    }
    return firstOn(conf, "spark.shuffle.useOldFetchProtocol")
        .map(key -> key + " makes map ids repeat across attempts")
        .or(
            () ->
                firstOn(conf, "spark.shuffle.push.enabled")
                    .map(key -> key + " merges blocks in Spark's shuffle service"));
  }

  private static Optional<String> firstOn(SettingsReader conf, String... keys) {
    return Arrays.stream(keys).filter(conf::isOn).findFirst();
  }

  static long memoryOverheadBytes(SparkConfig spark) {
    String least = "spark.executor.minMemoryOverhead";
    long derivedMb =
        Math.max(
            SparkConfig.isKnown(least)
                ? spark.number(least).longValue()
                : LEAST_OVERHEAD_MB_OF_SPARK_3,
            (long)
                (spark.number("spark.executor.memory").longValue()
                    * spark.number("spark.executor.memoryOverheadFactor").doubleValue()));
    return spark.optionalNumber("spark.executor.memoryOverhead").orElse(derivedMb).longValue()
        << 20;
  }

  /** Only the frames of Spark's LZ4 and Faro's own carry a hash that every reader checks. */
  public boolean codecFindsDamage() {
    return compression == Compression.LZ4;
  }

  public Checksum newChecksum() {
    return ShuffleChecksumHelper.getChecksumByAlgorithm(checksumAlgorithm);
  }
}
