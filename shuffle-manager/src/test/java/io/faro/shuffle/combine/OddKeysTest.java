package io.faro.shuffle.combine;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.shuffle.LocalSpark;
import java.io.Serializable;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.ShuffledRDD;
import org.junit.jupiter.api.Test;
import scala.Tuple2;

/** Keys that are legal, but whose equality depends on who asks. */
class OddKeysTest {
  private static final List<List<Object>> KEYS =
      List.of(
          List.of(0.0, -0.0, 0.0),
          List.of(-0.0f, 0.0f, 0),
          List.of(1, 1L, 1.0, (short) 1, (char) 1, -1, -1L),
          List.of(Double.valueOf("NaN"), Double.valueOf("NaN"), Float.NaN),
          Arrays.asList(null, "", null, 0, "Aa", "BB", "Aa"),
          List.of(new Tuple2<>(0.0, 1), new Tuple2<>(-0.0, 1L), new Tuple2<>(null, null)),
          List.of(new BigDecimal("1.0"), new BigDecimal("1.00"), new BigDecimal("1.0")));

  private static List<String> shown(JavaPairRDD<Object, ?> pairs) {
    return pairs
        .map(pair -> pair + " " + (pair._1() == null ? null : pair._1().getClass()))
        .collect()
        .stream()
        .sorted()
        .toList();
  }

  @SuppressWarnings("unchecked")
  private static Map<String, List<String>> answers(String mode) {
    Map<String, List<String>> answers = new TreeMap<>();
    try (JavaSparkContext spark = LocalSpark.start("spark.faro.mode=" + mode)) {
      for (List<Object> keys : KEYS) {
        JavaPairRDD<Object, Integer> pairs =
            spark.parallelize(new ArrayList<>(keys), 1).mapToPair(key -> new Tuple2<>(key, 1));
        for (int partitions = 1; partitions <= 3; partitions++) {
          String name = keys + " in " + partitions;
          answers.put("reduce " + name, shown(pairs.reduceByKey(Integer::sum, partitions)));
          answers.put(
              "group " + name, shown(pairs.groupByKey(partitions).mapValues(Object::toString)));
          JavaPairRDD<Object, Integer> sorted =
              pairs.combineByKey(
                  one -> one,
                  Integer::sum,
                  Integer::sum,
                  new HashPartitioner(partitions),
                  false,
                  null);
          ((ShuffledRDD<Object, Integer, Integer>) sorted.rdd())
              .setKeyOrdering(
                  scala.math.Ordering$.MODULE$.comparatorToOrdering(
                      (Comparator<Object> & Serializable)
                          (a, b) -> String.valueOf(a).compareTo(String.valueOf(b))));
          answers.put("combine and sort " + name, shown(sorted));
        }
      }
    }
    return answers;
  }

  @Test
  void combiningGivesStockSparksAnswer() {
    Map<String, List<String>> faro = answers("auto");
    assertThat(faro).containsExactlyEntriesOf(answers("off"));
    assertThat(faro.get("reduce [0.0, -0.0, 0.0] in 2"))
        .containsExactly("(0.0,3) class java.lang.Double");
  }

  static final class Careless {
    private final long id;

    Careless(long id) {
      this.id = id;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Careless key && key.id % 100 == id % 100;
    }

    @Override
    public int hashCode() {
      return Long.hashCode(id);
    }
  }

  /** Which of them merge is open, on stock Spark too. But only values may reach the function. */
  @Test
  void keysThatAreEqualButHashDifferentlyLoseNothingAcrossSpills() {
    try (JavaSparkContext spark =
        LocalSpark.start("spark.shuffle.spill.numElementsForceSpillThreshold=3000")) {
      var sums =
          LocalSpark.records(spark, 20_000, n -> new Tuple2<>(new Careless(n), 1L))
              .reduceByKey(Long::sum, 1);
      assertThat(
              LocalSpark.growthOf(
                  "reader.spills",
                  () -> assertThat(sums.values().reduce(Long::sum)).isEqualTo(20_000)))
          .isPositive();
    }
  }

  @Test
  void decimalsWithHugeExponentsAreSorted() {
    try (JavaSparkContext spark = LocalSpark.start()) {
      List<BigDecimal> keys =
          LocalSpark.records(
                  spark, 1000, n -> new Tuple2<>(BigDecimal.valueOf(n * 7 % 1000, -500_000_000), 0))
              .sortByKey(true, 1)
              .keys()
              .collect();
      assertThat(keys.stream().map(key -> key.unscaledValue().intValue()).toList())
          .hasSize(1000)
          .isSorted();
    }
  }
}
