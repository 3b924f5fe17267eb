package io.faro.shuffle.conf;

import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.zip.Checksum;
import org.apache.spark.SparkConf;
import org.apache.spark.io.LZ4CompressionCodec;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;

/**
 * The settings of Spark's that Faro honours.
 *
 * @param obstacle why Faro must leave every shuffle to Spark, if it must
 * @param whyPeersNeedTcp why no one-sided path may run between executors, if none may
 * @param streamsConcatenate whether blocks, once compressed, can be joined and read as one
 */
public record SparkSettings(
    Optional<String> obstacle,
    Optional<String> whyPeersNeedTcp,
    Compression compression,
    boolean streamsConcatenate,
    boolean encrypted,
    int lz4FrameBytes,
    boolean checksumsEnabled,
    String checksumAlgorithm,
    boolean checksumFilesHold,
    long maxBytesInFlight,
    int maxRequestsInFlight,
    int maxBlocksInFlightPerPeer,
    long forceSpillRecords,
    boolean syncWrites) {
  private static final String LOCAL_DISK_IO =
      "org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO";

  public enum Compression {
    NONE,
    LZ4,
    OTHER
  }

  static SparkSettings of(SparkConf conf) {
    String codec = conf.get("spark.io.compression.codec", "lz4").toLowerCase(Locale.ROOT);
    boolean compress = conf.getBoolean("spark.shuffle.compress", true);
    boolean lz4 =
        codec.equals("lz4") || codec.equalsIgnoreCase(LZ4CompressionCodec.class.getName());
    boolean encrypted = conf.getBoolean("spark.io.encryption.enabled", false);
    boolean concatenate =
        !encrypted
            && (!compress
                || codec.matches(
                    "lz4|lzf|snappy|zstd|org\\.apache\\.spark\\.io\\.(lz4|lzf|snappy|zstd)compressioncodec"));
    boolean checksums = conf.getBoolean("spark.shuffle.checksum.enabled", true);
    return new SparkSettings(
        findObstacle(conf),
        firstOn(
                conf,
                "spark.network.crypto.enabled",
                "spark.authenticate.enableSaslEncryption",
                "spark.ssl.rpc.enabled")
            .map(key -> key + " asks for an encrypted network, and Faro does not encrypt"),
        !compress ? Compression.NONE : lz4 ? Compression.LZ4 : Compression.OTHER,
        concatenate,
        encrypted,
        (int) conf.getSizeAsBytes("spark.io.compression.lz4.blockSize", "32k"),
        checksums,
        conf.get("spark.shuffle.checksum.algorithm", "ADLER32").trim().toUpperCase(Locale.ROOT),
        // Spark sums its spills' bytes. A merge that encodes them anew leaves sums that fit
        // nothing.
        checksums && concatenate && conf.getBoolean("spark.shuffle.unsafe.fastMergeEnabled", true),
        conf.getSizeAsMb("spark.reducer.maxSizeInFlight", "48m") << 20,
        conf.getInt("spark.reducer.maxReqsInFlight", Integer.MAX_VALUE),
        conf.getInt("spark.reducer.maxBlocksInFlightPerAddress", Integer.MAX_VALUE),
        conf.getLong("spark.shuffle.spill.numElementsForceSpillThreshold", Long.MAX_VALUE),
        conf.getBoolean("spark.shuffle.sync", false));
  }

  private static Optional<String> findObstacle(SparkConf conf) {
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

  private static Optional<String> firstOn(SparkConf conf, String... keys) {
    return Arrays.stream(keys).filter(key -> conf.getBoolean(key, false)).findFirst();
  }

  static long memoryOverheadBytes(SparkConf conf) {
    long heapMb = conf.getSizeAsMb("spark.executor.memory", "1g");
    long derivedMb =
        Math.max(
            conf.getSizeAsMb("spark.executor.minMemoryOverhead", "384m"),
            (long) (heapMb * conf.getDouble("spark.executor.memoryOverheadFactor", 0.1)));
    return conf.getSizeAsMb("spark.executor.memoryOverhead", derivedMb + "m") << 20;
  }

  public Checksum newChecksum() {
    return ShuffleChecksumHelper.getChecksumByAlgorithm(checksumAlgorithm);
  }
}
