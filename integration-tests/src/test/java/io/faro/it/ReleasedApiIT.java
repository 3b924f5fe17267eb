package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.shuffle.FaroMetrics;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a release's user docs show stays. The folder {@code released} is the record of it. */
class ReleasedApiIT {
  private static final Path RELEASED =
      Workspace.root().resolve("integration-tests/src/test/released");
  private static final Duration LIMIT = Duration.ofMinutes(5);

  private static List<String> released(String file) throws IOException {
    List<String> lines = Files.readAllLines(RELEASED.resolve(file));
    assertThat(lines).isNotEmpty();
    return lines;
  }

  private static String outputOf(String... words) throws Exception {
    return Command.run("released", List.of(words), LIMIT).succeeded().output();
  }

  @Test
  void classesAndMembersStay() throws IOException {
    ToolProvider javap = ToolProvider.findFirst("javap").orElseThrow();
    for (String line : released("java.txt")) {
      String[] parts = line.split(": ", 2);
      StringWriter members = new StringWriter();
      PrintWriter out = new PrintWriter(members);
      javap.run(
          out, out, "-public", "-cp", Workspace.faroJar() + ":" + Workspace.moeJar(), parts[0]);
      assertThat(members.toString()).as(parts[0]).contains(parts[1]);
    }
  }

  /** Another test keeps the reference page equal to the declarations. */
  @Test
  void settingsKeepTheirDefaultsAndCountersTheirNames() throws IOException {
    String page = Files.readString(Workspace.root().resolve("docs/settings.md"));
    for (String setting : released("settings.txt")) {
      String[] parts = setting.split("=", 2);
      assertThat(page)
          .contains(
              "\n| `"
                  + parts[0]
                  + "` | "
                  + (parts[1].isEmpty() ? "none" : "`" + parts[1] + "`")
                  + " |");
    }
    assertThat(page)
        .contains(released("counters.txt").stream().map(name -> "\n| `" + name + "` |").toList());
    assertThat(FaroMetrics.holdings().keySet()).containsAll(released("holdings.txt"));
  }

  @Test
  void theDoctorKeepsItsOptionsAndItsJson(@TempDir Path folder) throws Exception {
    JsonNode report =
        new ObjectMapper()
            .readTree(
                outputOf(
                    Workspace.java(),
                    "-jar",
                    Workspace.faroJar().toString(),
                    "doctor",
                    "--json",
                    "--require",
                    "shm",
                    "--interface",
                    "127.0.0.0/8",
                    "--shm-dir",
                    folder.toString()));
    assertThat(report.get("working").get(0).asText()).isEqualTo("shm");
    assertThat(report.get("findings"))
        .allMatch(each -> Stream.of("check", "status", "detail", "fix").allMatch(each::has));
    assertThat(report.findValuesAsText("status")).isSubsetOf("ok", "warn", "fail");
    assertThat(report.findValuesAsText("check"))
        .contains("java", "devices", "memlock", "vm.max_map_count", "shared memory", "shm", "gpu");
  }

  @Test
  @Tag("cluster")
  void theScriptKeepsItsCommandsAndTheirOptions() throws Exception {
    assertThat(outputOf(Workspace.root().resolve("faro").toString(), "--help"))
        .contains(
            "\n  build ",
            "\n  doctor ",
            "\n  demo [tpcds|moe]",
            "\n  test [--quick|--slow]",
            "\n  bench ",
            "\n  soak ",
            "\n  format ");
    for (String line : released("commands.txt")) {
      String[] parts = line.split(": ", 2);
      List<String> words = Command.tool((parts[0] + " --help").split(" ", -1));
      assertThat(outputOf(words.toArray(String[]::new)).split("[\\s=\\[\\]]+", -1))
          .as(parts[0])
          .contains(parts[1].split(" ", -1));
    }
  }

  @Test
  void thePythonStageKeepsItsFieldsAndMethods() throws Exception {
    assertThat(
            outputOf(
                    "python3",
                    Workspace.root()
                        .resolve("integration-tests/src/test/python/signatures.py")
                        .toString(),
                    Workspace.root().resolve("python/faro_moe/stage.py").toString())
                .lines())
        .containsAll(released("python.txt"));
  }

  @Test
  @Tag("cluster")
  void aHistoryServerWithOnlyFaroJarShowsAllOfTheSecondReleasesLog(@TempDir Path folder)
      throws Exception {
    Document tab = tabOf("event-log-26affd9", folder);
    assertThat(tab.text())
        .contains(
            "Faro is active: of the",
            "Join filters dropped 300,000 rows",
            "Hash joins replaced the sorts of 1 join");
    assertThat(tab.select("#faro-queries tbody").text())
        .contains("sales of a month 300,000 A hash join");
    assertThat(tab.select("#faro-shuffles a[href*=stages]"))
        .hasSameSizeAs(tab.select("#faro-shuffles tbody tr"))
        .isNotEmpty();
  }

  @Test
  void compareReadsTheLogsOfBothReleases() throws Exception {
    String classPath =
        Workspace.faroJar() + ":" + SparkHome.ofVersion(SparkHome.NEWEST).folder() + "/jars/*";
    assertThat(
            outputOf(
                Workspace.java(),
                "-cp",
                classPath,
                "io.faro.cli.Main",
                "compare",
                RELEASED + "/event-log-d26e76b",
                RELEASED + "/event-log-26affd9"))
        .contains("sales of a month")
        .containsPattern("A is .* with Faro")
        .containsPattern("B is .* with Faro")
        .doesNotContain("Incomplete", "Skipped");
  }

  private static Document tabOf(String log, Path folder) throws Exception {
    Path events = Files.createDirectory(folder.resolve("events"));
    Files.copy(RELEASED.resolve(log), events.resolve(log));
    try (Daemons daemons = new Daemons()) {
      String application =
          HistoryServer.start(daemons, SparkHome.NEWEST, events, Workspace.faroJar().toString());
      return Jsoup.parse(HistoryServer.get(application + "/faro/"));
    }
  }

  @Test
  @Tag("cluster")
  void andAllOfTheFirstReleasesLog(@TempDir Path folder) throws Exception {
    Document tab = tabOf("event-log-d26e76b", folder);
    assertThat(tab.text())
        .contains("a transport that this log omits", "a release that did not record them");
    assertThat(tab.select("#faro-paths td").eachText())
        .containsExactly("3.0 MiB", "11.3 MiB", "6.7 KiB", "0.0 B");
    assertThat(tab.select("#faro-fallbacks tbody").text()).startsWith("fallback.badOutput 2 ");
    assertThat(tab.select("#faro-executors tbody tr")).hasSize(2);
    assertThat(tab.select("#faro-shuffles a").eachText()).containsExactly("3", "2", "1", "0");
    assertThat(tab.select("#faro-experts-3 tbody").text())
        .isEqualTo("0 to 6 8346 8625 8629 8360 8553 8805 8682");
  }
}
