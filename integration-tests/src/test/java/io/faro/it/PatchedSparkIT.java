package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.harness.SparkHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassWriter;
import org.apache.xbean.asm9.commons.ClassRemapper;
import org.apache.xbean.asm9.commons.SimpleRemapper;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A vendor's build of Spark, in which a private field that Faro reads has another name. */
@Tag("cluster")
class PatchedSparkIT {
  private static final String FIELD = "taskIdMapsForShuffle";
  private static final List<String> JOBS = List.of("groupByKey");

  @TempDir static Path patch;

  @BeforeAll
  @SuppressWarnings("deprecation") // The constructor that replaces it is missing in older ASMs.
  static void renameTheField() throws IOException {
    String owner = SortShuffleManager.class.getName().replace('.', '/');
    ClassWriter renamed = new ClassWriter(0);
    new ClassReader(owner)
        .accept(new ClassRemapper(renamed, new SimpleRemapper(owner + "." + FIELD, "mapIds")), 0);
    Path file = patch.resolve(owner + ".class");
    Files.createDirectories(file.getParent());
    Files.write(file, renamed.toByteArray());
  }

  private static Command run(String mode) throws Exception {
    return Submit.faro("patched-" + mode, SparkHome.NEWEST)
        .with("spark.master=local[2] spark.faro.mode=" + mode)
        .with("spark.driver.extraClassPath", patch.toString())
        .run(JOBS);
  }

  @Test
  void faroStepsAsideAndNoTaskFails() throws Exception {
    Command run = run("auto");
    StockComparison faro = StockComparison.of(Submit.reference(SparkHome.NEWEST), run, JOBS);
    assertThat(faro.results().get("groupByKey").counters().keySet())
        .allMatch(name -> name.startsWith("spark."));
    assertThat(run.output())
        .containsOnlyOnce("Faro leaves all shuffles to Spark: this build of Spark differs")
        .contains("SortShuffleManager." + FIELD);
  }

  @Test
  void requiredModeRefusesToStart() throws Exception {
    Command run = run("required");
    assertThat(run.status()).isNotZero();
    assertThat(run.output())
        .contains("spark.faro.mode=required forbids TCP, but this build of Spark differs")
        .doesNotContain(Jobs.TAG);
  }
}
