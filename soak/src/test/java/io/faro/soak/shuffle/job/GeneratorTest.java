package io.faro.soak.shuffle.job;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GeneratorTest {
  private static <T> Set<T> seen(long firstSeed, Function<Long, T> part) {
    return LongStream.range(firstSeed, firstSeed + 300)
        .boxed()
        .map(part)
        .collect(Collectors.toSet());
  }

  private static <T> Set<T> inJobs(long firstSeed, Function<Job, T> part) {
    return seen(firstSeed, part.compose(Job::of));
  }

  private static String firstTask(long seed) {
    return Digest.join(List.of(Digest.of(0, Job.of(seed).query().input().of(0))), true);
  }

  @Test
  void aSeedDecidesTheJobAndItsRecords() {
    for (long seed = 0; seed < 300; seed++) {
      assertThat(Job.of(seed)).usingRecursiveComparison().isEqualTo(Job.of(seed));
    }
    assertThat(inJobs(0, job -> job.query())).hasSize(300);
    assertThat(firstTask(1)).isEqualTo(firstTask(1)).isNotEqualTo(firstTask(24));
  }

  @Test
  void fifteenSeedsShareAnEnvironment() {
    assertThat(Environment.of(15)).isEqualTo(Environment.of(29)).isNotEqualTo(Environment.of(30));
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 1000, 987_654})
  void aRunCoversEveryEnvironment(long first) {
    Set<Environment> all = seen(first, Environment::of);
    assertThat(all).extracting(Environment::route).containsOnly(BlockRoute.values());
    assertThat(all).extracting(Environment::threads).containsOnly(1, 2, 3, 4, 5, 6, 7, 8);
    assertThat(all).extracting(Environment::offHeapMb).containsOnly(0, 128);
    assertThat(all).extracting(Environment::descriptors).containsOnly(512, 1024);
    assertThat(all).extracting(Environment::kryo).containsOnly(true, false);
    assertThat(all).extracting(Environment::encrypted).containsOnly(true, false);
    assertThat(all)
        .extracting(Environment::codec)
        .containsOnly("lz4", "zstd", "snappy", "lzf", "none");
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 1000, 987_654})
  void aRunCoversEveryShapeOfJob(long first) {
    assertThat(inJobs(first, Job::kind)).containsOnly(Kind.values());
    assertThat(inJobs(first, Job::operator)).containsOnly(JobOperator.values());
    assertThat(inJobs(first, job -> job.cached() == null)).hasSize(2);
    assertThat(inJobs(first, job -> job.concurrent() == null)).hasSize(2);
    assertThat(inJobs(first, job -> job.query().adaptive())).hasSize(2);
    assertThat(inJobs(first, job -> job.query().partitions())).contains(1, 20_000);
    Set<JobRecords> inputs = inJobs(first, job -> job.query().input());
    assertThat(inputs).allMatch(input -> input.perMap() > 0);
    assertThat(inputs).extracting(JobRecords::nulls).containsOnly(true, false);
    assertThat(inputs).extracting(input -> input.keys().type()).containsOnly(Keys.Type.values());
    assertThat(inputs).extracting(input -> input.keys().skew()).containsOnly(Keys.Skew.values());
    assertThat(inputs)
        .extracting(input -> input.values().type())
        .containsOnly(Values.Type.values());
    assertThat(inputs)
        .extracting(input -> input.values().sizes())
        .containsOnly(Values.Sizes.values());
    assertThat(inputs)
        .filteredOn(input -> input.values().type() != Values.Type.SHARING)
        .extracting(input -> input.values().largest())
        .contains(0, 100 << 20);
  }
}
