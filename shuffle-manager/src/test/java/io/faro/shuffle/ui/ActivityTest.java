package io.faro.shuffle.ui;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.shuffle.metrics.Counter;
import io.faro.spark.ui.HashJoinEvent;
import io.faro.spark.ui.RuleEvent;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.apache.spark.status.KVUtils;
import org.apache.spark.util.JsonProtocol;
import org.junit.jupiter.api.Test;

class ActivityTest {
  /** As event logs of format 1 have it. */
  private static final String STORED =
      """
      {"Event":"io.faro.shuffle.ui.FaroEvent","format":1,"entries":[{"executor":"<b>7","shuffle":3,\
      "counters":{"read.bytes":2048,"fallback.timedOut":5},"pinnedBytes":1024,"peakPinnedBytes":3072,"budgetBytes":4096}]}""";

  private static final String STATUS =
      """
      {"Event":"io.faro.shuffle.ui.StatusEvent","otherManager":"","whyNoShuffle":"<push>","whyNoSqlRules":"Comet"}""";
  private static final String ORIGINS =
      """
      {"Event":"io.faro.shuffle.ui.OriginsEvent","origins":[{"shuffle":3,"stage":8,"query":5}]}""";
  private static final String HASH_JOIN =
      """
      {"Event":"io.faro.spark.ui.HashJoinEvent","query":6}""";

  private final ActivityListener listener = new ActivityListener();

  @Test
  void aStoredEventIsShownAsText() {
    listener.onOtherEvent(JsonProtocol.sparkEventFromJson(STORED));
    listener.onOtherEvent(JsonProtocol.sparkEventFromJson(STORED));
    assertThat(ActivityPage.render(listener.snapshot(), null))
        .contains(
            "4.0 KiB", "timedOut 10", "3.0 KiB", "1024.0 B of 4.0 KiB", "&lt;b&gt;7", "?shuffle=3")
        .doesNotContain("<b>");
    assertThat(ActivityPage.render(listener.snapshot(), "3")).contains("&lt;b&gt;7");
    assertThat(ActivityPage.render(listener.snapshot(), "<i>"))
        .contains("&lt;i&gt;", "No task has read it");
  }

  private void count(Map<String, Long> counters) {
    listener.onOtherEvent(
        new FaroEvent(1, List.of(new FaroEvent.Entry("1", 3, counters, 0, 0, 0))));
  }

  private void replay(String... events) {
    Stream.of(events)
        .forEach(event -> listener.onOtherEvent(JsonProtocol.sparkEventFromJson(event)));
  }

  @Test
  void theFirstSentenceTellsRdmaFromSharedMemory() {
    assertThat(new Overview(listener.snapshot()).headline())
        .isEqualTo("Faro is active, and no shuffle data has been read yet.");
    count(
        Map.of(
            "read.bytes",
            600L,
            "write.bytes",
            300L,
            "rdma.bytes",
            700L,
            "shm.bytes",
            200L,
            "mapped.bytes",
            99L,
            "tcp.bytes",
            1L));
    assertThat(ActivityPage.render(listener.snapshot(), null))
        .startsWith(
            "<p><strong>Faro is active: of the 1000.0 B that tasks have read, 70% came by RDMA, 30% by shared memory or from files on the same host, and under 1% by TCP.<");
  }

  @Test
  void anOldLogClaimsNeitherTransport() {
    replay(STORED);
    assertThat(new Overview(listener.snapshot()).headline())
        .contains("100% came by READ or WRITE")
        .doesNotContain("RDMA");
  }

  @Test
  void everyFallbackHasItsFix() {
    for (Counter counter : Counter.values()) {
      count(Map.of(counter.publicName(), 1L));
    }
    assertThat(ActivityPage.render(listener.snapshot(), null))
        .contains("faro doctor --require verbs", "raise spark.faro.timeout");
  }

  @Test
  void storedOriginsAndHashJoinsLinkToSparksPages() {
    replay(STORED, ORIGINS, HASH_JOIN, HASH_JOIN);
    assertThat(ActivityPage.render(listener.snapshot(), null))
        .contains(
            "../stages/stage/?id=8&amp;attempt=0",
            "../SQL/execution/?id=5",
            "the sorts of 2 joins");
  }

  @Test
  void aFaroThatStandsAsideSaysWhy() {
    replay(STATUS);
    assertThat(ActivityPage.render(listener.snapshot(), null))
        .contains(
            "Faro stands aside and leaves all shuffles to Spark, because &lt;push&gt;.",
            "They are off, because Comet.")
        .doesNotContain("faro-paths");
  }

  @Test
  void theSavingsOfOldQueriesStayInTheTotal() {
    for (int query = 0; query < 2 * SqlSavings.MAX_QUERIES; query++) {
      listener.onOtherEvent(new HashJoinEvent(query));
    }
    assertThat(listener.snapshot().savingsByQuery).hasSize(SqlSavings.MAX_QUERIES);
    assertThat(new Overview(listener.snapshot()).sqlRules()).contains("2,000 joins");
  }

  private static final String DECISION =
      """
      {"Event":"io.faro.spark.ui.RuleEvent","query":9,"rule":"hashJoins","outcome":"fired","subject":"hash join of `<b>`","reason":"it fits"}""";
  private static final String QUERY_START =
      """
      {"Event":"org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart","executionId":9,"description":"daily <i>\\n sums","time":1}""";

  @Test
  void aQuerysDecisionsAreShownAsTextUnderItsDescription() {
    replay(STATUS, DECISION, QUERY_START);
    assertThat(ActivityPage.render(listener.snapshot(), null))
        .contains(
            "<a href=\"../SQL/execution/?id=9\">daily &lt;i&gt; sums</a>",
            "A hash join of `&lt;b&gt;`: it fits.",
            "replaced the sorts of 1 join");
    assertThat(new Overview(listener.snapshot()).topics())
        .contains(
            List.of("Query 9", "daily <i> sums"), List.of("", "A hash join of `<b>`: it fits."));
  }

  @Test
  void aRuleThatCountsNoSavingIsNotSaidToHaveDoneNothing() {
    replay(STATUS);
    listener.onOtherEvent(new RuleEvent(1, "rollups", RuleEvent.FIRED, "grouping", "why"));
    assertThat(new Overview(listener.snapshot()).sqlRules()).startsWith("They have acted");
  }

  @Test
  void onlyTheLatestDecisionsAreKept() {
    for (int i = 0; i < 3 * SqlVerdicts.MAX_QUERIES; i++) {
      listener.onOtherEvent(new RuleEvent(i, "joinFilters", RuleEvent.DECLINED, "filter", "why"));
      listener.onOtherEvent(
          new RuleEvent(9999, "joinFilters", RuleEvent.DECLINED, "filter", "" + i));
    }
    assertThat(listener.snapshot().verdictsByQuery).hasSize(SqlVerdicts.MAX_QUERIES);
    assertThat(listener.snapshot().verdictsByQuery.get(9999L).declined())
        .hasSize(SqlVerdicts.MAX_OF_A_KIND);
  }

  @Test
  void theHistoryServersDiskStoreKeepsIt() throws Exception {
    replay(STATUS, ORIGINS, HASH_JOIN, DECISION, QUERY_START);
    listener.onOtherEvent(JsonProtocol.sparkEventFromJson(STORED));
    var serializer = new KVUtils.KVStoreScalaSerializer();
    StoredActivity stored = new StoredActivity(listener.snapshot());
    assertThat(serializer.deserialize(serializer.serialize(stored), StoredActivity.class))
        .usingRecursiveComparison()
        .isEqualTo(stored);
  }

  @Test
  void anEntryThatAnEarlierHistoryServerStoredKeepsEveryField() throws Exception {
    String json =
        """
        {"activity":{"totals":{"read.bytes":1},"executors":{"7":{"counters":{},"pinnedBytes":1,"peakPinnedBytes":2,"budgetBytes":3}},\
        "shuffles":{"3":{"counters":{},"byExecutor":{}}},"expertLoadByStage":{"4":[5,6]}}}""";
    var serializer = new KVUtils.KVStoreScalaSerializer();
    ByteArrayOutputStream stored = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(stored)) {
      out.write(json.getBytes(StandardCharsets.UTF_8));
    }
    StoredActivity read = serializer.deserialize(stored.toByteArray(), StoredActivity.class);
    assertThat(StoredActivity.class.getName()).isEqualTo("io.faro.shuffle.ui.StoredActivity");
    assertThat(read.activity().sections())
        .isEqualTo(Map.of("expertLoadByStage", Map.of(4, List.of(5L, 6L))));
    assertThat(new GZIPInputStream(new ByteArrayInputStream(serializer.serialize(read))))
        .hasContent(json);
  }

  @Test
  void oldDetailsGiveWayAndTheTotalsStay() {
    for (int shuffle = 0; shuffle < 1200; shuffle++) {
      for (int executor = 0; executor < 50; executor++) {
        listener.onOtherEvent(
            new FaroEvent(
                1,
                List.of(
                    new FaroEvent.Entry(
                        Integer.toString(2 * shuffle + executor),
                        shuffle,
                        Map.of("tcp.bytes", 1L),
                        0,
                        0,
                        0))));
      }
    }
    Activity activity = listener.snapshot();
    assertThat(activity.totals).containsEntry("tcp.bytes", 60_000L);
    assertThat(activity.executors).hasSize(ActivityListener.MAX_EXECUTORS);
    assertThat(activity.shuffles).hasSize(ActivityListener.MAX_SHUFFLES);
    assertThat(activity.shuffles.get(1199).byExecutor()).hasSize(50);
    assertThat(activity.shuffles.values().stream().mapToInt(each -> each.byExecutor().size()).sum())
        .isEqualTo(ActivityListener.MAX_PAIRS);
  }

  @Test
  void tcpWithoutRdmaIsNoFallback() {
    count(Map.of("tcp.noRdma", 5L, "tcp.blocks", 5L, "tcp.bytes", 500L, "replica.outputs", 2L));
    assertThat(ActivityPage.render(listener.snapshot(), null))
        .contains("TCP is the normal path", "2 stored")
        .doesNotContain("faro-fallbacks");
  }

  @Test
  void theVersionIsThatOfTheLogAndIsLeftOutWhereALogLacksIt() {
    replay(STATUS);
    assertThat(ActivityPage.render(listener.snapshot(), null)).doesNotContain("Version");
    replay(STATUS.replace("}", ",\"version\":\"7.1.0\"}"));
    assertThat(ActivityPage.render(listener.snapshot(), null)).contains("Version 7.1.0");
  }

  @Test
  void aShuffleNamesItsQueryAlsoIfNoRuleHasSaidAnything() {
    replay(STORED, ORIGINS.replace("5", "9"), QUERY_START);
    assertThat(ActivityPage.render(listener.snapshot(), null))
        .contains(">9: daily &lt;i&gt; sums</a>");
  }
}
