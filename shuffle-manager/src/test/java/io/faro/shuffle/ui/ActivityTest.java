package io.faro.shuffle.ui;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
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

  @Test
  void theHistoryServersDiskStoreKeepsIt() throws Exception {
    listener.onOtherEvent(JsonProtocol.sparkEventFromJson(STORED));
    var serializer = new KVUtils.KVStoreScalaSerializer();
    StoredActivity stored = new StoredActivity(listener.snapshot());
    assertThat(serializer.deserialize(serializer.serialize(stored), StoredActivity.class))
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
    assertThat(activity.totals()).containsEntry("tcp.bytes", 60_000L);
    assertThat(activity.executors()).hasSize(ActivityListener.MAX_EXECUTORS);
    assertThat(activity.shuffles()).hasSize(ActivityListener.MAX_SHUFFLES);
    assertThat(activity.shuffles().get(1199).byExecutor()).hasSize(50);
    assertThat(
            activity.shuffles().values().stream().mapToInt(each -> each.byExecutor().size()).sum())
        .isEqualTo(ActivityListener.MAX_PAIRS);
  }
}
