package io.faro.tools.doctor;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The kernel's files. Which of them exist depends on the driver, so a missing one is empty. */
record HostFiles(Path root) {
  static final HostFiles REAL = new HostFiles(Path.of("/"));

  String text(String file) {
    // A number in /proc/sys comes only in one read, and Files.readString asks for a byte first.
    try (InputStream in = new BufferedInputStream(Files.newInputStream(root.resolve(file)))) {
      return new String(in.readAllBytes(), StandardCharsets.ISO_8859_1).strip();
    } catch (IOException e) {
      return "";
    }
  }

  /** Or 0. */
  long number(String file) {
    String text = text(file);
    return text.matches("\\d{1,18}") ? Long.parseLong(text) : 0;
  }

  List<String> names(String folder) {
    try (Stream<Path> files = Files.list(root.resolve(folder))) {
      return files.map(file -> String.valueOf(file.getFileName())).sorted().toList();
    } catch (IOException e) {
      return List.of();
    }
  }

  boolean isUsable(String device) {
    return Files.isReadable(root.resolve(device)) && Files.isWritable(root.resolve(device));
  }
}
