package io.faro.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.faro.harness.SparkHome;
import io.faro.harness.Workspace;
import io.faro.shuffle.FaroMetrics;
import japicmp.cmp.JApiCmpArchive;
import japicmp.cmp.JarArchiveComparator;
import japicmp.cmp.JarArchiveComparatorOptions;
import japicmp.config.Options;
import japicmp.model.AccessModifier;
import japicmp.model.JApiChangeStatus;
import japicmp.model.JApiClass;
import japicmp.output.OutputFilter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Nothing that a release made public may go. The folder {@code released} is the record of it. */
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

  /** The released classes that a program could no longer link or compile against. */
  private static List<String> brokenIn(Path... jars) {
    JarArchiveComparatorOptions options = new JarArchiveComparatorOptions();
    options.getIgnoreMissingClasses().setIgnoreAllMissingClasses(true);
    options.setNoAnnotations(true);
    List<JApiClass> types =
        new JarArchiveComparator(options)
            .compare(
                List.of(new JApiCmpArchive(RELEASED.resolve("api.jar").toFile(), "released")),
                Stream.of(jars).map(jar -> new JApiCmpArchive(jar.toFile(), "current")).toList());
    Options visible = Options.newDefault();
    visible.setAccessModifier(AccessModifier.PROTECTED);
    new OutputFilter(visible).filter(types);
    return types.stream()
        .filter(type -> type.getChangeStatus() != JApiChangeStatus.NEW)
        .filter(type -> !type.isBinaryCompatible() || !type.isSourceCompatible())
        .map(JApiClass::getFullyQualifiedName)
        .toList();
  }

  @Test
  void classesAndMembersStay() {
    assertThat(brokenIn(Workspace.faroJar(), Workspace.moeJar())).isEmpty();
    assertThat(brokenIn(Workspace.faroJar()))
        .as("without a jar")
        .contains("io.faro.moe.MoeContext");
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
  void aHistoryServerWithOnlyFaroJarShowsAllOfAnEventLogOfFormat1(@TempDir Path folder)
      throws Exception {
    Path events = Files.createDirectory(folder.resolve("events"));
    Files.copy(RELEASED.resolve("event-log-format-1"), events.resolve("app-20261229011116-0000"));
    try (Daemons daemons = new Daemons()) {
      String application =
          HistoryServer.start(daemons, SparkHome.NEWEST, events, Workspace.faroJar().toString());
      Document tab = Jsoup.parse(HistoryServer.get(application + "/faro/"));
      assertThat(tab.select("#faro-paths td").eachText())
          .containsExactly("3.0 MiB", "11.3 MiB", "6.7 KiB", "0.0 B");
      assertThat(tab.select("#faro-fallbacks tbody").text()).startsWith("fallback.badOutput 2 ");
      assertThat(tab.select("#faro-executors tbody tr")).hasSize(2);
      assertThat(tab.select("#faro-shuffles a").eachText()).containsExactly("3", "2", "1", "0");
      assertThat(tab.select("#faro-experts-3 tbody").text())
          .isEqualTo("0 to 6 8346 8625 8629 8360 8553 8805 8682");
    }
  }
}
