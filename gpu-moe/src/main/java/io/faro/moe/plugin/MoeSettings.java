package io.faro.moe.plugin;

import io.faro.spark.conf.Setting;
import io.faro.spark.conf.SettingsProvider;
import java.util.List;

/** The {@code spark.faro.moe.*} settings. */
public final class MoeSettings implements SettingsProvider {
  public static final Setting<String> BACKEND =
      Setting.autoOr(
          "moe.backend",
          "cpu",
          "cuda",
          "Where MoE ranks run. `auto` is `cuda` if Spark gives the task a GPU, or in local mode if the host has one, and otherwise `cpu`.");
  public static final Setting<String> LOW_LATENCY =
      Setting.autoOr(
          "moe.lowLatency",
          "on",
          "off",
          "Whether a resident kernel serves batches of up to 32 tokens. `auto` says yes if every rank has its GPU to itself.");
  public static final Setting<Boolean> TRANSPORT_ONLY =
      Setting.flag(
          "moe.transportOnly", false, "Reach all MoE peers by transport WRITE, as between hosts.");
  public static final Setting<Long> TIMEOUT =
      Setting.time(
          "moe.timeout",
          "60s",
          1,
          "The deadline of each wait for an MoE peer or for the device. Unless it is set, `embed` and `score` wait ten minutes.");

  /** For the service loader. */
  public MoeSettings() {}

  @Override
  public List<Setting<?>> settings() {
    return List.of(BACKEND, LOW_LATENCY, TRANSPORT_ONLY, TIMEOUT);
  }
}
