package io.faro.tools.logs;

import io.faro.spark.compat.RollingLogs;
import io.faro.tools.report.Terminal;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;

/** Finds what may be event logs, below the paths, patterns and URIs that a user names. */
public final class LogFinder {
  private final Configuration hadoop;
  private final Consumer<Skipped> skip;
  private final Set<String> seen = new HashSet<>();
  private final List<EventLog> found = new ArrayList<>();

  private LogFinder(Configuration hadoop, Consumer<Skipped> skip) {
    this.hadoop = hadoop;
    this.skip = skip;
  }

  /** Each log comes once, however often it is named. */
  public static List<EventLog> find(
      List<String> names, Configuration hadoop, Consumer<Skipped> skip) {
    LogFinder finder = new LogFinder(hadoop, skip);
    for (String name : names) {
      try {
        finder.add(name);
      } catch (IOException | RuntimeException e) {
        skip.accept(new Skipped(name, Terminal.describe(e)));
      }
    }
    return finder.found;
  }

  private void add(String name) throws IOException {
    // A local file wins, since on a cluster's host a plain path would mean HDFS.
    boolean isLocal = !name.isEmpty() && new File(name).exists();
    Path path = isLocal ? new Path(new File(name).toURI()) : new Path(name);
    FileSystem system = path.getFileSystem(hadoop);
    if (system instanceof LocalFileSystem checked) {
      system = checked.getRaw(); // The checksum file of a log that was cut off is stale.
    }
    FileStatus[] matches =
        isLocal || system.exists(path)
            ? new FileStatus[] {system.getFileStatus(path)}
            : system.globStatus(path);
    if (matches == null || matches.length == 0) {
      throw new FileNotFoundException("there is no such file or folder");
    }
    for (FileStatus match : matches) {
      Path folder = match.getPath().getParent();
      // One part of a rolling log stands for all of it.
      if (folder != null && isPartOfDatabricksLog(system, match)) {
        addDatabricksLog(system, folder);
      } else {
        visit(
            system, folder != null && isRollingLog(folder) ? system.getFileStatus(folder) : match);
      }
    }
  }

  private void visit(FileSystem system, FileStatus status) {
    Path path = status.getPath();
    boolean isLocal = isLocal(path);
    String name = nameOf(path);
    try {
      if (!isNew(path)) {
        return;
      } else if (!status.isDirectory()) {
        if (isLocal && !new File(name).isFile()) {
          throw new IOException("it is no regular file");
        }
        found.add(new EventLog(name, system, List.of(path)));
        return;
      }
      FileStatus[] children = system.listStatus(path);
      Arrays.sort(children);
      if (isRollingLog(path) || Arrays.stream(children).anyMatch(LogFinder::isPartOfRollingLog)) {
        found.add(new EventLog(name, system, RollingLogs.files(system, path)));
      } else {
        if (Arrays.stream(children).anyMatch(file -> isPartOfDatabricksLog(system, file))) {
          addDatabricksLog(system, path);
        }
        Arrays.stream(children)
            .filter(
                child ->
                    !child.getPath().getName().startsWith(".")
                        && !isPartOfDatabricksLog(system, child))
            .forEach(child -> visit(system, child));
      }
    } catch (IOException | RuntimeException e) {
      skip.accept(new Skipped(name, Terminal.describe(e)));
    }
  }

  private static boolean isLocal(Path path) {
    return "file".equals(path.toUri().getScheme());
  }

  private static String nameOf(Path path) {
    return isLocal(path) ? path.toUri().getPath() : path.toString();
  }

  private boolean isNew(Path path) throws IOException {
    return seen.add(isLocal(path) ? new File(nameOf(path)).getCanonicalPath() : nameOf(path));
  }

  private void addDatabricksLog(FileSystem system, Path folder) throws IOException {
    List<Path> parts =
        Arrays.stream(system.listStatus(folder))
            .filter(file -> isPartOfDatabricksLog(system, file))
            .map(FileStatus::getPath)
            .sorted()
            .toList();
    if (isNew(parts.get(0))) {
      Map<Path, Integer> places =
          parts.stream()
              .collect(Collectors.toMap(part -> part, part -> EventLog.rolloverOf(system, part)));
      found.add(
          new EventLog(
              nameOf(parts.size() == 1 ? parts.get(0) : folder),
              system,
              parts.stream().sorted(Comparator.comparing(places::get)).toList()));
    }
  }

  private static boolean isPartOfDatabricksLog(FileSystem system, FileStatus file) {
    return file.isFile()
        && file.getPath().getName().matches("eventlog(-\\d{4}-\\d\\d-\\d\\d[-\\d]*(\\.gz)?)?")
        && EventLog.rolloverOf(system, file.getPath()) != Integer.MAX_VALUE;
  }

  private static boolean isRollingLog(Path folder) {
    return folder.getName().startsWith("eventlog_v2_");
  }

  /** It shows one that has been renamed. */
  private static boolean isPartOfRollingLog(FileStatus file) {
    return file.isFile() && file.getPath().getName().startsWith("appstatus_");
  }
}
