package io.faro.bench.app;

import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Sorts records of the Sort Benchmark's shape: a random key of 10 bytes and a value of 90. */
final class TeraSort {
  private static final int PARTITIONS = 16;
  private static final int KEY_BYTES = 10;
  private static final int VALUE_BYTES = 90;
  private static final int NUMBER_DIGITS = 32;
  private static final byte[] HEX = "0123456789ABCDEF".getBytes(StandardCharsets.US_ASCII);

  private TeraSort() {}

  static String run(JavaSparkContext context, long records) {
    return context
        .parallelize(IntStream.range(0, PARTITIONS).boxed().toList(), PARTITIONS)
        .flatMapToPair(
            map -> generate(records * map / PARTITIONS, records * (map + 1) / PARTITIONS))
        .repartitionAndSortWithinPartitions(
            new ByLeadingBytes(), (Comparator<byte[]> & Serializable) Arrays::compareUnsigned)
        .mapPartitions(sorted -> List.of(digest(sorted)).iterator())
        .collect()
        .toString();
  }

  private static Iterator<Tuple2<byte[], byte[]>> generate(long from, long to) {
    SplittableRandom random = new SplittableRandom(from);
    return LongStream.range(from, to)
        .mapToObj(
            number -> {
              byte[] key = new byte[KEY_BYTES];
              random.nextBytes(key);
              // As in gensort: the record's number in hexadecimal, then digits in runs of four.
              byte[] value = new byte[VALUE_BYTES];
              for (int i = 0; i < NUMBER_DIGITS; i++) {
                value[NUMBER_DIGITS - 1 - i] = HEX[i < 16 ? (int) (number >>> (4 * i)) & 15 : 0];
              }
              long filler = random.nextLong();
              for (int i = NUMBER_DIGITS; i < VALUE_BYTES; i++) {
                value[i] = HEX[(int) (filler >>> ((i - NUMBER_DIGITS) & ~3)) & 15];
              }
              return new Tuple2<>(key, value);
            })
        .iterator();
  }

  /** Depends on every byte, and on the order. */
  private static long digest(Iterator<Tuple2<byte[], byte[]>> records) {
    CRC32C sum = new CRC32C();
    while (records.hasNext()) {
      Tuple2<byte[], byte[]> record = records.next();
      sum.update(record._1());
      sum.update(record._2());
    }
    return sum.getValue();
  }

  private static final class ByLeadingBytes extends Partitioner {
    private static final long serialVersionUID = 1;

    @Override
    public int numPartitions() {
      return PARTITIONS;
    }

    @Override
    public int getPartition(Object key) {
      byte[] bytes = (byte[]) key;
      return (((bytes[0] & 0xFF) << 8 | (bytes[1] & 0xFF)) * PARTITIONS) >>> 16;
    }
  }
}
