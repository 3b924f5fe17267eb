package io.faro.moe.spark;

import io.faro.moe.Device;
import io.faro.moe.LowLatency;
import io.faro.moe.MoeConfig;
import io.faro.moe.MoeContext;
import io.faro.moe.MoeOptions;
import io.faro.moe.backend.DeviceChoice;
import io.faro.moe.cuda.CudaBackend;
import io.faro.moe.plugin.MoeSettings;
import io.faro.spark.conf.Setting;
import io.faro.spark.conf.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes the running barrier task a rank, whose number is its partition's. */
public final class SparkRanks {
  private static final Logger LOG = LoggerFactory.getLogger(SparkRanks.class);

  private SparkRanks() {}

  /**
   * Call this in every task of a barrier stage. The device and the options follow from the task's
   * GPU resource and the {@code spark.faro.*} settings. The context closes with the task at the
   * latest.
   */
  public static MoeContext open(MoeConfig config) throws IOException {
    return open(config, false);
  }

  static MoeContext open(MoeConfig config, boolean endpointIsOpen) throws IOException {
    if (!(TaskContext.get() instanceof BarrierTaskContext task)) {
      throw new IllegalStateException(
          "An MoE rank must be a barrier task. Call this inside rdd.barrier().mapPartitions");
    }
    Settings settings = Settings.of(SparkEnv.get().conf());
    MoeOptions options =
        MoeOptions.DEFAULTS
            .withTimeout(Duration.ofMillis(settings.get(MoeSettings.TIMEOUT)))
            .withCancellation(task::killTaskIfInterrupted)
            .withTransportOnly(settings.get(MoeSettings.TRANSPORT_ONLY))
            .withLowLatency(lowLatency(settings.get(MoeSettings.LOW_LATENCY)))
            .withTransports(settings.get(Setting.TRANSPORTS))
            .withShmFolder(settings.get(Setting.SHM_DIR))
            .withRdma(settings.get(Setting.INTERFACE), settings.get(Setting.TRAFFIC_CLASS))
            .withRdmaPort(settings.get(Setting.PORT), settings.get(Setting.COMPLETION_THREADS))
            .withAckTimeout(Duration.ofMillis(settings.get(Setting.ACK_TIMEOUT)))
            .withSealing(settings.get(Setting.SEAL).name());
    MoeContext context =
        MoeContext.open(
            config,
            device(
                settings.get(MoeSettings.BACKEND),
                task.resourcesJMap().get("gpu"),
                task.partitionId()),
            new BarrierRendezvous(task, settings, endpointIsOpen),
            options);
    task.addTaskCompletionListener((TaskCompletionListener) ignored -> context.close());
    if (!context.ranksOnThisGpu().isEmpty()
        && task.resourcesJMap().containsKey("gpu")
        && !tasksShareGpus()) {
      LOG.warn(
          "Rank {} is on the same GPU as the ranks {}, although Spark gave each a whole one. Several executors' discovery scripts name this GPU, as on YARN without GPU isolation. Give each executor its own",
          context.rank(),
          context.ranksOnThisGpu());
    }
    return context;
  }

  /** Tasks that each get a fraction of a GPU share it, even if the others have not started yet. */
  private static LowLatency lowLatency(String setting) {
    LowLatency wanted = LowLatency.valueOf(setting.toUpperCase(Locale.ROOT));
    return wanted == LowLatency.AUTO && tasksShareGpus() ? LowLatency.OFF : wanted;
  }

  private static boolean tasksShareGpus() {
    return SparkEnv.get().conf().getDouble("spark.task.resource.gpu.amount", 1) < 1;
  }

  private static Device device(String backend, @Nullable ResourceInformation gpus, int rank) {
    int gpu =
        DeviceChoice.of(
            backend,
            gpus == null ? null : gpus.addresses()[0],
            SparkEnv.get().executorId().equals("driver"),
            rank,
            SparkRanks::usableGpus);
    return gpu == DeviceChoice.CPU ? Device.cpu() : Device.cuda(gpu);
  }

  private static int usableGpus() {
    Optional<String> obstacle = CudaBackend.whyUnusable(true);
    obstacle.ifPresent(why -> LOG.info("The MoE rank has no usable GPU. {}", why));
    return obstacle.isPresent() ? 0 : CudaBackend.count();
  }
}
