package io.faro.spark.compat;

import java.util.HashMap;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.resource.ExecutorResourceRequest;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.slf4j.LoggerFactory;

/** An executor's settings are the application's. Only the driver knows its resource profile. */
public final class ResourceProfiles {
  private ResourceProfiles() {}

  /** The memory settings in which this executor's profile overrides the application's. */
  public static Map<String, String> memorySettings(String executorId) {
    Map<String, String> settings = new HashMap<>();
    SparkContext spark = SparkContext$.MODULE$.getActive().get();
    try {
      if (spark.schedulerBackend() instanceof CoarseGrainedSchedulerBackend cluster) {
        int id = cluster.getExecutorResourceProfileId(executorId);
        if (id > ResourceProfile.DEFAULT_RESOURCE_PROFILE_ID()) {
          Map<String, ExecutorResourceRequest> requests =
              spark.resourceProfileManager().resourceProfileFromId(id).executorResourcesJMap();
          for (String name :
              new String[] {ResourceProfile.MEMORY(), ResourceProfile.OVERHEAD_MEM()}) {
            ExecutorResourceRequest request = requests.get(name);
            if (request != null) {
              settings.put("spark.executor." + name, request.amount() + "m");
            }
          }
        }
      }
    } catch (LinkageError e) {
      LoggerFactory.getLogger(ResourceProfiles.class)
          .warn("Faro cannot read resource profiles here, and uses the application's memory", e);
    }
    return settings;
  }
}
