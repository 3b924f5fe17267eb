package io.faro.bench.report;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.bench.cluster.SetUp;
import io.faro.bench.cluster.WorkloadRuns;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * A whole benchmark.
 *
 * @param disagreements the workloads whose runs did not all give the same answer
 */
public record Report(
    String title,
    String environment,
    List<String> disagreements,
    List<Total> totals,
    List<Summary> results) {
  /**
   * One set-up over all workloads.
   *
   * @param gain geometric means, or null without a baseline
   * @param slower the workloads that were slower than their baseline beyond the spread
   */
  public record Total(
      SetUp setUp,
      double firstRunSeconds,
      double wallSeconds,
      double cpuSeconds,
      @Nullable MeanGain gain,
      List<String> slower) {}

  public record MeanGain(double wall, double cpu, double firstRun) {}

  public static Report of(String title, String environment, List<WorkloadRuns> outcomes) {
    Map<String, List<WorkloadRuns>> byWorkload = new LinkedHashMap<>();
    outcomes.forEach(
        own -> byWorkload.computeIfAbsent(own.workload(), name -> new ArrayList<>()).add(own));
    List<Summary> results = new ArrayList<>();
    List<String> disagreements = new ArrayList<>();
    for (List<WorkloadRuns> rivals : byWorkload.values()) {
      rivals.forEach(own -> results.add(Summary.of(own, rivals)));
      if (rivals.stream().flatMap(own -> own.answers().stream()).distinct().count() > 1) {
        disagreements.add(rivals.get(0).workload());
      }
    }
    List<Total> totals =
        outcomes.stream()
            .map(WorkloadRuns::setUp)
            .distinct()
            .map(one -> total(one, results))
            .toList();
    return new Report(title, environment, disagreements, totals, results);
  }

  private static Total total(SetUp setUp, List<Summary> all) {
    List<Summary> results = all.stream().filter(each -> each.runs().setUp() == setUp).toList();
    List<Summary.Gain> gains =
        results.stream().map(Summary::gain).filter(Objects::nonNull).toList();
    return new Total(
        setUp,
        results.stream().mapToDouble(result -> result.runs().first().wallSeconds()).sum(),
        results.stream().mapToDouble(result -> result.wallSeconds().median()).sum(),
        results.stream().mapToDouble(result -> result.cpuSeconds().median()).sum(),
        gains.isEmpty()
            ? null
            : new MeanGain(
                geometricMean(gains, Summary.Gain::wall),
                geometricMean(gains, Summary.Gain::cpu),
                geometricMean(gains, Summary.Gain::firstRun)),
        results.stream()
            .filter(result -> result.gain() != null && result.gain().slowerBeyondSpread())
            .map(result -> result.runs().workload())
            .toList());
  }

  private static double geometricMean(
      List<Summary.Gain> gains, ToDoubleFunction<Summary.Gain> part) {
    return Math.exp(gains.stream().mapToDouble(part).map(Math::log).average().orElseThrow());
  }

  /** {@code fix} ends the message if the file is no report. */
  static Report read(Path file, String fix) throws IOException {
    try {
      return new ObjectMapper()
          .enable(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
          .readValue(file.toFile(), Report.class);
    } catch (JacksonException e) {
      throw new IllegalArgumentException(file + " is no report of a benchmark" + fix, e);
    }
  }

  public boolean answersAgree() {
    return disagreements.isEmpty();
  }

  public String verdict() {
    return answersAgree()
        ? "All answers are equal."
        : "ANSWERS DIFFER in " + String.join(", ", disagreements) + ".";
  }
}
