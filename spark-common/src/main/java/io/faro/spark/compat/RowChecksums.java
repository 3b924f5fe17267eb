package io.faro.spark.compat;

import java.util.Arrays;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.shuffle.checksum.RowBasedChecksum;

/** The order-independent checksums with which Spark 4.1 and later notice a changed map output. */
public class RowChecksums {
  static final boolean SUPPORTED =
      Arrays.stream(ShuffleDependency.class.getMethods())
          .anyMatch(m -> m.getName().equals("rowBasedChecksums"));

  private RowChecksums() {}

  public static RowChecksums of(ShuffleDependency<?, ?, ?> dependency) {
    return SUPPORTED ? Present.create(dependency) : new RowChecksums();
  }

  public void update(int partition, Object key, Object value) {}

  public long aggregate() {
    return 0;
  }

  /** The only class that names Spark's, and so never loaded on older versions. */
  private static final class Present extends RowChecksums {
    private final RowBasedChecksum[] checksums;

    private Present(RowBasedChecksum[] checksums) {
      this.checksums = checksums;
    }

    static RowChecksums create(ShuffleDependency<?, ?, ?> dependency) {
      RowBasedChecksum[] checksums = dependency.rowBasedChecksums();
      return checksums.length == 0 ? new RowChecksums() : new Present(checksums);
    }

    @Override
    public void update(int partition, Object key, Object value) {
      checksums[partition].update(key, value);
    }

    @Override
    public long aggregate() {
      return RowBasedChecksum.getAggregatedChecksumValue(checksums);
    }
  }
}
