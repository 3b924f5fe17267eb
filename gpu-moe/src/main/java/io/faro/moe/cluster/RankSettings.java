package io.faro.moe.cluster;

import io.faro.moe.plugin.MoeSettings;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.apache.spark.SparkContext;

/** An application's settings, checked, for ranks that run in Python workers. */
public final class RankSettings {
  private RankSettings() {}

  /** The keys are the fields of the Python package's {@code Options}, and "backend". */
  public static Map<String, Object> of(SparkContext spark) {
    Settings settings = Settings.of(spark.getConf());
    Map<String, Object> all = new HashMap<>();
    all.put("backend", settings.get(MoeSettings.BACKEND));
    all.put("transport_only", settings.get(MoeSettings.TRANSPORT_ONLY));
    all.put("transports", String.join(",", settings.get(Setting.TRANSPORTS)));
    all.put("shm_folder", settings.get(Setting.SHM_DIR).toString());
    all.put("interface", settings.get(Setting.INTERFACE));
    all.put("traffic_class", settings.get(Setting.TRAFFIC_CLASS));
    all.put("port", settings.get(Setting.PORT));
    all.put("completion_threads", settings.get(Setting.COMPLETION_THREADS));
    all.put("ack_timeout", settings.get(Setting.ACK_TIMEOUT) / 1000.0);
    all.put("seal", settings.get(Setting.SEAL).name().toLowerCase(Locale.ROOT));
    if (spark.getConf().contains(MoeSettings.TIMEOUT.key())) {
      all.put("timeout", settings.get(MoeSettings.TIMEOUT) / 1000.0);
    }
    return all;
  }
}
