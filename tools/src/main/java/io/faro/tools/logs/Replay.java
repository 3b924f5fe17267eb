package io.faro.tools.logs;

import com.fasterxml.jackson.databind.JsonNode;
import io.faro.spark.metrics.SqlNames;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.commons.collections4.map.LRUMap;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Takes one log's events, and passes its queries on. Its memory does not grow with the log. */
public final class Replay {
  private static final int MAX_RUNNING = 1000;
  private static final int MAX_REMEMBERED = 20_000;

  /** Faro's counters reach the log a little after their query's end. */
  private static final int MAX_ENDED = 200;

  /** Takes the queries in the order of their ends. */
  public interface Sink {
    /** Of the application, the sums are not final yet. */
    void accept(Application application, Query query);
  }

  /** {@code identity} is equal for a stage and for those that compute its lost outputs again. */
  private record KnownStage(RunningQuery query, long identity, boolean hasJob) {}

  private final String log;
  private final Sink sink;
  private final Map<String, String> settings = new HashMap<>();
  private final BusyTime queryTime = new BusyTime();
  private final Map<String, RunningQuery> running = new LinkedHashMap<>();
  private final ArrayDeque<RunningQuery> ended = new ArrayDeque<>();
  private final Map<Long, RunningQuery> byExecution = new LRUMap<>(MAX_REMEMBERED, 16);
  private final Map<Long, RunningQuery> byJob = new LRUMap<>(MAX_REMEMBERED, 16);
  private final Map<Long, KnownStage> byStage = new LRUMap<>(MAX_REMEMBERED, 16);
  private final Map<Long, RunningQuery> byShuffle = new LRUMap<>(MAX_REMEMBERED, 16);
  private @Nullable RunningQuery lastReader;

  /** It stands for a job outside SQL whose start the log lacks. */
  private @Nullable RunningQuery unannounced;

  private String name = "";
  private String id = "";
  private String sparkVersion = "";
  private String javaVersion = "";
  private boolean usesFaro;
  private boolean isEmpty = true;
  private boolean hasEnded;
  private boolean hasUnfinished;
  private double summedSeconds;
  private long nowMs;

  Replay(String log, Sink sink) {
    this.log = log;
    this.sink = sink;
  }

  boolean isEmpty() {
    return isEmpty;
  }

  void accept(JsonNode event) {
    String type = event.path("Event").asText();
    switch (type.substring(type.lastIndexOf('.') + 1)) {
      case "SparkListenerLogStart", EventLog.DATABRICKS_START ->
          sparkVersion = event.path("Spark Version").asText();
      case "SparkListenerEnvironmentUpdate" -> readEnvironment(event);
      case "SparkListenerApplicationStart" -> {
        name = StringUtils.abbreviate(event.path("App Name").asText(), 200);
        String attempt = event.path("App Attempt ID").asText();
        id =
            StringUtils.abbreviate(
                event.path("App ID").asText() + (attempt.isEmpty() ? "" : "_" + attempt), 200);
      }
      case "SparkListenerApplicationEnd" -> hasEnded = true;
      case "SparkListenerSQLExecutionStart" -> startExecution(event);
      case "SparkListenerSQLAdaptiveExecutionUpdate" -> setPlan(event);
      case "SparkListenerSQLExecutionEnd" -> endExecution(event);
      case "SparkListenerJobStart" -> startJob(event);
      case "SparkListenerStageSubmitted" -> submitStage(event);
      case "SparkListenerJobEnd" -> endJob(event);
      case "SparkListenerTaskEnd" -> endTask(event);
      default -> readFarosEvent(type, event);
    }
    isEmpty &= !type.contains("SparkListener");
  }

  private void readEnvironment(JsonNode event) {
    javaVersion = event.path("JVM Information").path("Java Version").asText();
    event
        .path("Spark Properties")
        .properties()
        .forEach(each -> settings.put(each.getKey(), each.getValue().asText()));
  }

  private long timeOf(JsonNode timestamp) {
    nowMs = Math.max(nowMs, timestamp.asLong());
    return timestamp.asLong();
  }

  private RunningQuery start(String queryId, String description, long atMs) {
    RunningQuery query = new RunningQuery(queryId, description, atMs);
    running.put(query.id(), query);
    queryTime.start(atMs);
    // Spark drops events when its listeners are behind, so some queries never end.
    if (running.size() > MAX_RUNNING) {
      end(running.values().iterator().next(), Query.State.UNFINISHED, nowMs);
    }
    return query;
  }

  private void end(@Nullable RunningQuery query, Query.State state, long atMs) {
    if (query != null) {
      running.remove(query.id());
      query.end(state, atMs);
      queryTime.end(atMs);
      ended.add(query);
      passOnAllBut(MAX_ENDED);
    }
  }

  private void passOnAllBut(int count) {
    while (ended.size() > count) {
      Query query = ended.remove().toQuery();
      summedSeconds += query.seconds();
      hasUnfinished |= query.state() == Query.State.UNFINISHED;
      sink.accept(application(""), query);
    }
  }

  private void startExecution(JsonNode event) {
    long execution = event.path("executionId").asLong();
    long atMs = timeOf(event.path("time"));
    RunningQuery root = byExecution.get(event.path("rootExecutionId").asLong(execution));
    byExecution.put(
        execution,
        root != null && !root.hasEnded()
            ? root
            : start(RunningQuery.idOf(true, execution), event.path("description").asText(), atMs));
    setPlan(event);
  }

  private void setPlan(JsonNode event) {
    long execution = event.path("executionId").asLong();
    RunningQuery query = byExecution.get(execution);
    if (query != null) {
      query.setPlan(execution, event.path("sparkPlanInfo"));
    }
  }

  private void endExecution(JsonNode event) {
    end(
        running.get(RunningQuery.idOf(true, event.path("executionId").asLong())),
        event.path("errorMessage").asText("").isEmpty() ? Query.State.FINISHED : Query.State.FAILED,
        timeOf(event.path("time")));
  }

  private void startJob(JsonNode event) {
    long job = event.path("Job ID").asLong();
    long atMs = timeOf(event.path("Submission Time"));
    JsonNode properties = event.path("Properties");
    RunningQuery query =
        queryOf(properties)
            .orElseGet(() -> start(RunningQuery.idOf(false, job), nameOfJob(event), atMs));
    query.isStreaming |= properties.has("sql.streaming.queryId");
    query.jobs.start(atMs);
    byJob.put(job, query);
    event
        .path("Stage Infos")
        .forEach(
            stage ->
                byStage.put(
                    stage.path("Stage ID").asLong(),
                    new KnownStage(query, identityOf(stage), true)));
  }

  private Optional<RunningQuery> queryOf(JsonNode properties) {
    OptionalLong execution = SqlNames.queryOf(properties.path(SqlNames.QUERY_PROPERTY).asText());
    return Optional.ofNullable(
        execution.isPresent() ? byExecution.get(execution.getAsLong()) : null);
  }

  /** A later job has a stage of its own for the same shuffle, but the same RDD. */
  private static long identityOf(JsonNode stage) {
    return stage.at("/RDD Info/0/RDD ID").asLong(~stage.path("Stage ID").asLong());
  }

  /** Spark drops events when its listeners are behind, so a stage may come without its job. */
  private void submitStage(JsonNode event) {
    JsonNode stage = event.path("Stage Info");
    long stageId = stage.path("Stage ID").asLong();
    if (!byStage.containsKey(stageId)) {
      RunningQuery query =
          queryOf(event.path("Properties"))
              .orElseGet(
                  () ->
                      unannouncedJob(
                          stageId,
                          stage.path("Stage Name").asText(),
                          stage.path("Submission Time").asLong(nowMs)));
      byStage.put(stageId, new KnownStage(query, identityOf(stage), false));
    }
  }

  private RunningQuery unannouncedJob(long stageId, String description, long atMs) {
    if (unannounced == null || unannounced.hasEnded()) {
      unannounced = start("stage " + stageId, description, atMs);
    }
    return unannounced;
  }

  /** As in Spark's UI: its description, or else the name of its last stage. */
  private static String nameOfJob(JsonNode start) {
    JsonNode last = start.path("none");
    for (JsonNode stage : start.path("Stage Infos")) {
      last = stage.path("Stage ID").asLong() >= last.path("Stage ID").asLong() ? stage : last;
    }
    return start
        .path("Properties")
        .path("spark.job.description")
        .asText(last.path("Stage Name").asText());
  }

  private void endJob(JsonNode event) {
    long job = event.path("Job ID").asLong();
    long atMs = timeOf(event.path("Completion Time"));
    RunningQuery query = byJob.remove(job);
    if (query != null) {
      query.jobs.end(atMs);
    }
    boolean succeeded = event.path("Job Result").path("Result").asText().equals("JobSucceeded");
    end(
        query == null && unannounced != null && !unannounced.hasEnded()
            ? unannounced
            : running.get(RunningQuery.idOf(false, job)),
        succeeded ? Query.State.FINISHED : Query.State.FAILED,
        atMs);
  }

  private void endTask(JsonNode event) {
    long finishMs = timeOf(event.at("/Task Info/Finish Time"));
    long launchMs = event.at("/Task Info/Launch Time").asLong();
    KnownStage stage =
        byStage.computeIfAbsent(
            event.path("Stage ID").asLong(),
            stageId ->
                new KnownStage(
                    running.values().stream()
                        .filter(RunningQuery::isSql)
                        .reduce((earlier, later) -> later)
                        .orElseGet(
                            () -> unannouncedJob(stageId, "tasks of an unknown job", launchMs)),
                    ~stageId,
                    false));
    if (!stage.hasJob()) {
      stage.query().jobs.add(launchMs, finishMs);
    }
    if (stage.query().addTask(stage.identity(), event)) {
      lastReader = stage.query();
    }
  }

  private void readFarosEvent(String type, JsonNode event) {
    switch (type) {
      case "io.faro.shuffle.ui.StatusEvent" ->
          usesFaro =
              event.path("whyNoShuffle").asText().isEmpty()
                  || event.path("whyNoSqlRules").asText().isEmpty();
      case "io.faro.shuffle.ui.OriginsEvent" -> event.path("origins").forEach(this::addOrigin);
      case "io.faro.shuffle.ui.FaroEvent" -> event.path("entries").forEach(this::addCounters);
      default -> {}
    }
  }

  private void addOrigin(JsonNode origin) {
    RunningQuery query = byExecution.get(origin.path("query").asLong());
    if (query != null) {
      byShuffle.put(origin.path("shuffle").asLong(), query);
    }
  }

  /** Several jobs may read an RDD's shuffle, and the first release's logs name no origins. */
  private void addCounters(JsonNode entry) {
    usesFaro = true;
    long shuffle = entry.path("shuffle").asLong();
    RunningQuery query = byShuffle.getOrDefault(shuffle, lastReader);
    if (query != null && shuffle >= 0) {
      query.addFaroCounters(entry.path("counters"));
    }
  }

  /** {@code warning} is what is wrong with the files, or empty. */
  Application finish(String warning) {
    List.copyOf(running.values()).forEach(query -> end(query, Query.State.UNFINISHED, nowMs));
    passOnAllBut(0);
    return application(warning.isEmpty() ? whatIsMissing() : warning);
  }

  private String whatIsMissing() {
    if (name.isEmpty() && id.isEmpty()) {
      return "The log has no start. If it is one part of a rolling log, name that log's folder.";
    } else if (!hasEnded) {
      return "The log has no end: the application is still running, or it died.";
    }
    return hasUnfinished
        ? "Some queries have no end in the log, so they count only up to their last job."
        : "";
  }

  private Application application(String warning) {
    // A query whose end was lost would otherwise last as long as the log.
    double seconds = Math.min(summedSeconds, queryTime.secondsUntil(nowMs));
    return new Application(
        name.isEmpty() ? log : name,
        id,
        log,
        sparkVersion,
        javaVersion,
        usesFaro,
        seconds,
        warning,
        settings);
  }
}
