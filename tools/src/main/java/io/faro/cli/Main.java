package io.faro.cli;

import static java.util.Objects.requireNonNull;

import io.faro.spark.conf.Release;
import io.faro.tools.check.ClusterCheck;
import io.faro.tools.gain.LogCommand;
import io.faro.tools.verify.VerifyCommand;
import java.io.IOException;
import java.io.PrintStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The jar's main class. */
public final class Main {
  private static final String USAGE =
      """
      usage: java -jar faro.jar doctor [--help]       What this host can do, what stops it, and the fix
             spark-submit [OPTION...] faro.jar check  Move verified data between a cluster's executors
             spark-submit faro.jar qualify LOG...     Rank the queries in event logs by what Faro would gain
             spark-submit faro.jar verify FILE...     Compare your queries with the SQL rules off and on
             spark-submit faro.jar compare LOG LOG    Put two runs side by side
             java -jar faro.jar --version""";

  private Main() {}

  public static void main(String[] args)
      throws IOException, ReflectiveOperationException, URISyntaxException {
    List<String> words = List.of(args);
    if (!words.isEmpty() && words.get(0).equals("doctor")) {
      System.exit(doctor(words.subList(1, words.size())));
    } else if (words.equals(List.of("check")) && hasSpark()) {
      // In cluster mode, only an exception tells Spark that the application has failed.
      ClusterCheck.run();
    } else if (!words.isEmpty() && words.get(0).matches("qualify|compare|verify")) {
      System.exit(withSpark(words));
    } else if (words.equals(List.of("--version"))) {
      System.out.println("faro " + Release.VERSION);
    } else if (words.equals(List.of("--help")) || words.equals(List.of("-h"))) {
      System.out.println(USAGE);
    } else {
      System.err.println(USAGE);
      System.exit(2);
    }
  }

  private static int withSpark(List<String> words) {
    if (!hasSpark()) {
      System.err.printf(
          "faro: %s needs Spark's jars. Run 'faro %1$s' or 'spark-submit faro.jar %1$s'%n",
          words.get(0));
      return 2;
    }
    // Spark's libraries would otherwise talk between the lines of the result.
    System.setProperty("log4j2.configurationFile", "io/faro/cli/quiet-log4j2.properties");
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    PrintStream err = new PrintStream(System.err, true, StandardCharsets.UTF_8);
    try {
      return words.get(0).equals("verify")
          ? VerifyCommand.run(words.subList(1, words.size()), out, err)
          : LogCommand.run(words, out, err);
    } catch (LinkageError e) {
      System.err.println(
          "faro: %s needs the jars of Spark 3.5 or newer, with Hadoop's. Set SPARK_HOME to such a Spark: %s"
              .formatted(words.get(0), e));
      return 2;
    }
  }

  private static boolean hasSpark() {
    return Main.class.getResource("/org/apache/spark/SparkContext.class") != null;
  }

  /** The jar keeps the logging API in a folder of its own, where it cannot clash with Spark's. */
  private static int doctor(List<String> arguments)
      throws IOException, ReflectiveOperationException, URISyntaxException {
    URL jar = Main.class.getProtectionDomain().getCodeSource().getLocation();
    List<URL> path =
        new ArrayList<>(List.of(jar, new URI("jar:" + jar + "!/META-INF/faro/logging/").toURL()));
    Path moe = Path.of(jar.toURI()).resolveSibling("faro-moe.jar");
    if (Files.exists(moe)) {
      path.add(moe.toUri().toURL());
    }
    System.setProperty("slf4j.internal.verbosity", "ERROR");
    // It stays open, for the transports' threads.
    ClassLoader loader =
        new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
    return (Integer)
        requireNonNull(
            loader
                .loadClass("io.faro.tools.doctor.Doctor")
                .getMethod("run", List.class)
                .invoke(null, arguments));
  }
}
