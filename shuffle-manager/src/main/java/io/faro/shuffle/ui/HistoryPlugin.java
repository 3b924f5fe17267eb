package io.faro.shuffle.ui;

import io.faro.spark.compat.HistoryListeners;
import io.faro.spark.compat.ScalaCollections;
import io.faro.spark.compat.UiTab;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.status.AppHistoryServerPlugin;
import org.apache.spark.status.ElementTrackingStore;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.util.kvstore.KVStore;
import scala.collection.immutable.Seq;
import scala.runtime.BoxedUnit;

/**
 * Gives a History Server that has faro.jar on its class path the tab, for applications that used
 * Faro.
 */
public final class HistoryPlugin implements AppHistoryServerPlugin, HistoryListeners {
  @Override
  public Seq<SparkListener> createListeners(SparkConf conf, ElementTrackingStore store) {
    ActivityListener listener = new ActivityListener();
    store.onFlush(
        () -> {
          Activity activity = listener.snapshot();
          if (!activity.status.equals(EarlierLogs.STATUS)
              || !activity.totals.isEmpty()
              || !activity.sections().isEmpty()) {
            store.write(new StoredActivity(activity));
          }
          return BoxedUnit.UNIT;
        });
    return (Seq<SparkListener>) ScalaCollections.<SparkListener>seq(List.of(listener));
  }

  @Override
  public void setupUI(SparkUI ui) {
    KVStore store = ui.store().store();
    try {
      if (store.count(StoredActivity.class) > 0) {
        Activity activity = store.read(StoredActivity.class, StoredActivity.ID).activity();
        UiTab.attach(ui, ActivityPage.PARAMETER, shuffle -> ActivityPage.render(activity, shuffle));
      }
    } catch (Exception e) {
      org.slf4j.LoggerFactory.getLogger(HistoryPlugin.class).warn("Cannot show the Faro tab", e);
    }
  }
}
