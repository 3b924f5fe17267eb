package io.faro.shuffle.replica;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.shuffle.LocalSpark;
import io.faro.spark.conf.Settings;
import io.faro.spark.conf.SparkSettings;
import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.Checksum;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.junit.jupiter.api.Test;

class CopyStoreTest {
  @Test
  void aSoundCopyReplacesADamagedOneAndNotTheOtherWayRound() throws Exception {
    try (JavaSparkContext spark = LocalSpark.start()) {
      IndexShuffleBlockResolver files =
          ((SortShuffleManager) spark.env().shuffleManager()).shuffleBlockResolver();
      SparkSettings settings = Settings.of(spark.getConf()).spark();
      byte[] sound = {1, 2, 3};
      byte[] damaged = {1, 9, 3};
      Checksum sum = settings.newChecksum();
      sum.update(sound);
      OutputManifest manifest = new OutputManifest(new long[] {3}, new long[] {sum.getValue()});
      CopyStore store = new CopyStore(files, settings);
      OutputId output = new OutputId(0, 7);
      Path data = files.getDataFile(0, 7).toPath();
      store.store(output, manifest, new ByteArrayInputStream(sound));
      Files.write(data, damaged);
      store.store(output, manifest, new ByteArrayInputStream(sound));
      assertThatThrownBy(() -> store.store(output, manifest, new ByteArrayInputStream(damaged)))
          .hasMessageContaining("wrong checksum");
      assertThat(data).hasBinaryContent(sound);
    }
  }
}
