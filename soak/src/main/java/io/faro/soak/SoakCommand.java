package io.faro.soak;

import io.faro.harness.Comet;
import io.faro.harness.Commands;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.soak.faults.FaultSoak;
import io.faro.soak.shuffle.AgainstStock;
import io.faro.soak.sql.QueryPattern;
import io.faro.soak.sql.SqlSoak;
import java.io.IOException;
import java.nio.file.Path;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** The command line of the soaks. */
@CommandLine.Command(
    name = "faro soak",
    description =
        "Run random jobs under random faults on two local executors, and check every answer.")
public final class SoakCommand implements Callable<Integer> {
  private static final long MAX_JOB_SEED = Long.MAX_VALUE / 2;

  @CommandLine.Option(
      names = "--seed",
      paramLabel = "N",
      description =
          "Decides the jobs and the faults, but not their timing (default: a random one). With --against-stock it is the first job's seed, and the next jobs count up.")
  @Nullable Long seed;

  @CommandLine.Option(
      names = "--jobs",
      paramLabel = "N",
      description =
          "How many jobs to run, each with one fault (default: 1000), or with --against-stock on both sides (default: 300).")
  @Nullable Integer jobs;

  @CommandLine.Option(
      names = "--against-stock",
      description =
          "Inject no faults. Run each job on stock Spark and on Faro under the same tight limits, and compare answer, failure, peak RSS and time.")
  boolean againstStock;

  @CommandLine.Option(
      names = "--job",
      paramLabel = "SEED",
      description = "With --against-stock: repeat this one job, in its own environment.")
  @Nullable Long job;

  @CommandLine.Option(
      names = "--jar",
      paramLabel = "FILE",
      description =
          "With --against-stock or --sql: the faro.jar to test (default: the one built here).")
  @Nullable Path jar;

  @CommandLine.Option(
      names = "--untimed",
      description = "With --against-stock: do not compare times.")
  boolean untimed;

  @CommandLine.Option(
      names = "--sql",
      description =
          "Inject no faults. Run random queries on stock Spark and on Faro, and compare all that a program can observe. --jobs counts the queries (default: 1000).")
  boolean sql;

  @CommandLine.Option(
      names = "--spark-home",
      paramLabel = "DIR",
      description =
          "With --sql: the Spark to run them on (default: Spark "
              + SparkHome.NEWEST
              + " from Maven).")
  @Nullable Path sparkHome;

  @CommandLine.Option(
      names = "--spark-tests",
      arity = "0..1",
      paramLabel = "PATTERN",
      fallbackValue = ".",
      description =
          "With --sql: run the statements of Spark's own sql-tests in place of random queries. A pattern picks scripts by name.")
  @Nullable Pattern sparkTests;

  @CommandLine.Option(
      names = "--comet",
      description =
          "With --sql: run both sides on Comet, and Faro as a plugin beside it (default Spark: "
              + Comet.SPARK
              + ").")
  boolean comet;

  @CommandLine.Option(
      names = "--pattern",
      paramLabel = "NAME",
      description =
          "With --sql: give all queries one shape, so that one rule fires more often: ${COMPLETION-CANDIDATES}.")
  QueryPattern pattern = QueryPattern.ANY;

  @CommandLine.Option(
      names = "--replicas",
      description =
          "Run three executors with replicas, and lose them often, also two at once and under indeterminate stages.")
  boolean replicas;

  SoakCommand() {}

  public static void main(String[] args) {
    System.exit(Commands.of(new SoakCommand()).execute(args));
  }

  @Override
  public Integer call() throws IOException {
    if (jobs != null && jobs < 1) {
      throw new IllegalArgumentException("--jobs is " + jobs + ", but it must be 1 or more");
    }
    if (replicas && (sql || againstStock)) {
      throw new IllegalArgumentException(
          "--replicas belongs to the soak with faults; leave out --sql and --against-stock");
    }
    long first = seed == null ? new SplittableRandom().nextInt(1_000_000) : seed;
    if (sql
        ? againstStock
        : sparkHome != null || sparkTests != null || comet || pattern != QueryPattern.ANY) {
      throw new IllegalArgumentException(
          sql
              ? "--sql and --against-stock are two soaks; choose one"
              : "--comet, --pattern, --spark-home and --spark-tests belong to the soak of SQL queries; add --sql");
    } else if (!againstStock) {
      if (job != null || (jar != null && !sql) || untimed) {
        throw new IllegalArgumentException(
            "--job, --jar and --untimed belong to the soak against stock Spark; add --against-stock");
      }
      int count = jobs == null ? 1000 : jobs;
      return sql
          ? soakSql(checked("--seed", first), count)
          : new FaultSoak(first, count, replicas).run();
    } else if (job != null && (seed != null || jobs != null)) {
      throw new IllegalArgumentException("--job runs one job; leave out --seed and --jobs");
    }
    AgainstStock soak =
        new AgainstStock(jar == null ? null : Workspace.otherFaroJar("--jar", jar), !untimed);
    return job == null
        ? soak.run(checked("--seed", first), jobs == null ? 300 : jobs)
        : soak.repeat(checked("--job", job));
  }

  private int soakSql(long first, int count) throws IOException {
    if (sparkTests != null && (seed != null || jobs != null)) {
      throw new IllegalArgumentException(
          "--spark-tests runs no random queries; leave out --seed and --jobs");
    }
    Path faroJar = jar == null ? Workspace.faroJar() : Workspace.otherFaroJar("--jar", jar);
    SparkHome home =
        sparkHome == null
            ? SparkHome.ofVersion(comet ? Comet.SPARK : SparkHome.NEWEST)
            : new SparkHome(sparkHome);
    if (comet) {
      Comet.check(home, "--comet");
    }
    try (SqlSoak soak =
        new SqlSoak(home, faroJar, comet, sparkTests != null ? "tests" : "" + first)) {
      return sparkTests != null
          ? soak.sparksTests(sparkTests)
          : soak.randomQueries(first, count, pattern);
    }
  }

  private static long checked(String option, long jobSeed) {
    if (jobSeed < 0 || jobSeed > MAX_JOB_SEED) {
      throw new IllegalArgumentException(
          option + " is " + jobSeed + ", but it must be from 0 to " + MAX_JOB_SEED);
    }
    return jobSeed;
  }
}
