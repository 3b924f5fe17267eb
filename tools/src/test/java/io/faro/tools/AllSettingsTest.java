package io.faro.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.faro.shuffle.metrics.Counter;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

/** The settings of all modules together, as faro.jar has them. */
class AllSettingsTest {
  private static SparkConf conf(String key, String value) {
    return new SparkConf(false).set(key, value);
  }

  @Test
  void theReferencePageListsExactlyTheDeclarations() throws IOException {
    Stream<String> counters =
        Stream.of(Counter.values())
            .map(counter -> "| `" + counter.publicName() + "` | " + counter.meaning() + " |");
    List<String> expected =
        Stream.concat(Setting.all().stream().map(Setting::referenceRow), counters).toList();
    assertThat(
            Files.readAllLines(Path.of(System.getProperty("faro.root"), "docs/settings.md"))
                .stream()
                .filter(line -> line.startsWith("| `"))
                .map(
                    line ->
                        line.startsWith("| `spark.") ? line.replaceFirst(" [^|]+ \\|$", "") : line))
        .containsExactlyElementsOf(expected);
  }

  @Test
  void anyTextIsAValueOrIsRefusedByName() {
    SplittableRandom random = new SplittableRandom(1);
    String[] words = {
      "",
      " ",
      "-",
      "0",
      "1",
      "9999999999",
      "k",
      "G",
      "ms",
      "d",
      ".",
      "/",
      ",",
      "auto",
      "shm",
      "TRUE",
      "é",
      "\0"
    };
    for (Setting<?> setting : Setting.all()) {
      for (int i = 0; i < 200; i++) {
        String text =
            random
                .ints(random.nextInt(4), 0, words.length)
                .mapToObj(n -> words[n])
                .collect(Collectors.joining());
        Throwable failure = catchThrowable(() -> Settings.of(conf(setting.key(), text)));
        if (failure != null) {
          assertThat(failure).hasMessageStartingWith(setting.key() + " is '");
        }
      }
    }
  }

  @Test
  void anotherModulesSettingsAreKnownAndCheckedAtTheStart() {
    assertThat(Setting.unknownKeys(conf("spark.faro.moe.backend", "cpu"))).isEmpty();
    assertThatThrownBy(() -> Settings.of(conf("spark.faro.moe.backend", "tpu")))
        .hasMessageStartingWith("spark.faro.moe.backend is 'tpu'");
  }
}
