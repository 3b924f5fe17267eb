package io.faro.shuffle.conf;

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
 * @param wireEncryption why nothing may leave a host in clear, if nothing may
 * @param whyOwnersLeave why outputs will outlive their executors by design, if they will
 * @param streamsConcatenate whether blocks, once compressed, can be joined and read as one
 * @param mergeEncodesAnew whether Spark's serialised writer decodes its spills to merge them
 */
public record SparkSettings(
    Optional<String> obstacle,
    Optional<String> wireEncryption,
    Optional<String> whyOwnersLeave,
    Compression compression,
    boolean streamsConcatenate,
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

  public enum Compression {
    NONE,
    LZ4,
    OTHER
  }

  static SparkSettings of(ConfText conf) {
    String codec = conf.get("spark.io.compression.codec", "lz4").toLowerCase(Locale.ROOT);
    boolean compress = conf.flag("spark.shuffle.compress", true);
    boolean lz4 =
        codec.equals("lz4") || codec.equalsIgnoreCase(LZ4CompressionCodec.class.getName());
    boolean encrypted = conf.flag("spark.io.encryption.enabled", false);
    boolean concatenate =
        !encrypted
            && (!compress
                || codec.matches(
                    "lz4|lzf|snappy|zstd|org\\.apache\\.spark\\.io\\.(lz4|lzf|snappy|zstd)compressioncodec"));
    boolean checksums = conf.flag("spark.shuffle.checksum.enabled", true);
    return new SparkSettings(
        findObstacle(conf),
        firstOn(
                conf,
                "spark.network.crypto.enabled",
                "spark.authenticate.enableSaslEncryption",
                "spark.ssl.rpc.enabled")
            .map(key -> key + " asks for an encrypted network, and Faro does not encrypt"),
        firstOn(conf, "spark.dynamicAllocation.enabled")
            .filter(key -> conf.flag("spark.shuffle.service.enabled", false))
            .map(key -> key + " leaves outputs to the external shuffle service"),
        !compress ? Compression.NONE : lz4 ? Compression.LZ4 : Compression.OTHER,
        concatenate,
        encrypted,
        (int) conf.bytes("spark.io.compression.lz4.blockSize", "32k"),
        checksums,
        conf.get("spark.shuffle.checksum.algorithm", "ADLER32").toUpperCase(Locale.ROOT),
        !concatenate || !conf.flag("spark.shuffle.unsafe.fastMergeEnabled", true),
        conf.mebibytes("spark.reducer.maxSizeInFlight", "48m") << 20,
        conf.integer("spark.reducer.maxReqsInFlight", Integer.MAX_VALUE),
        conf.integer("spark.reducer.maxBlocksInFlightPerAddress", Integer.MAX_VALUE),
        SpillSettings.of(conf),
        conf.flag("spark.shuffle.sync", false));
  }

  private static Optional<String> findObstacle(ConfText conf) {
    String plugin = conf.get("spark.shuffle.sort.io.plugin.class", LOCAL_DISK_IO);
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

  private static Optional<String> firstOn(ConfText conf, String... keys) {
    return Arrays.stream(keys).filter(key -> conf.flag(key, false)).findFirst();
  }

  static long memoryOverheadBytes(ConfText conf) {
    long heapMb = conf.mebibytes("spark.executor.memory", "1g");
    long derivedMb =
        Math.max(
            conf.mebibytes("spark.executor.minMemoryOverhead", "384m"),
            (long)
                (heapMb
                    * conf.parse(
                        "spark.executor.memoryOverheadFactor",
                        "0.1",
                        "a number",
                        Double::valueOf)));
    return conf.mebibytes("spark.executor.memoryOverhead", derivedMb + "m") << 20;
  }

  /** Why blocks may take a one-sided path only within a host, if that is so. */
  public Optional<String> whyHostsNeedTcp() {
    return wireEncryption.filter(why -> !encrypted);
  }

  /** Only Spark's LZ4 frames carry a hash that every reader checks. */
  public boolean codecFindsDamage() {
    return compression == Compression.LZ4;
  }

  public Checksum newChecksum() {
    return ShuffleChecksumHelper.getChecksumByAlgorithm(checksumAlgorithm);
  }
}
