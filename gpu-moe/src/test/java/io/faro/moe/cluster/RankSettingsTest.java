package io.faro.moe.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;

class RankSettingsTest {
  @Test
  void theSettingsOfVerbsReachRanksInPython() {
    SparkConf conf =
        new SparkConf(false)
            .set("spark.ui.enabled", "false")
            .set("spark.driver.host", "127.0.0.1")
            .set("spark.faro.verbs.ackTimeout", "2s")
            .set("spark.faro.verbs.trafficClass", "106");
    try (JavaSparkContext spark = new JavaSparkContext("local", "settings", conf)) {
      assertThat(RankSettings.of(spark.sc()))
          .containsEntry("ack_timeout", 2.0)
          .containsEntry("traffic_class", 106);
    }
  }
}
