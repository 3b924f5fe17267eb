package io.faro.bench.cluster;

import io.faro.harness.Run;
import java.util.List;
import java.util.Set;

/**
 * One workload's runs on one set-up.
 *
 * @param answers the distinct answers of all runs, warm-ups included
 */
public record WorkloadRuns(
    String workload, SetUp setUp, Run first, List<Run> steady, Set<String> answers) {}
