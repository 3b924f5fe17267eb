package io.faro.moe.plugin;

import io.faro.spark.conf.Setting;
import io.faro.spark.conf.SettingsProvider;
import java.util.List;

/** The {@code spark.faro.moe.*} settings. */
public final class MoeSettings implements SettingsProvider {
  public static final Setting<String> BACKEND = Setting.autoOr("moe.backend", "cpu", "cuda");
  public static final Setting<String> LOW_LATENCY = Setting.autoOr("moe.lowLatency", "on", "off");
  public static final Setting<Boolean> TRANSPORT_ONLY = Setting.flag("moe.transportOnly", false);
  public static final Setting<Long> TIMEOUT = Setting.time("moe.timeout", "60s", 1);

  @Override
  public List<Setting<?>> settings() {
    return List.of(BACKEND, LOW_LATENCY, TRANSPORT_ONLY, TIMEOUT);
  }
}
