package io.faro.transport.registry;

import java.util.stream.Stream;

/** Which transports encrypt and sign what they carry. */
public enum Sealing {
  /** Those that cross hosts. */
  AUTO,
  ALWAYS,
  OFF;

  /** From {@code auto}, {@code always} or {@code off}. */
  public static Sealing named(String name) {
    return Stream.of(values())
        .filter(each -> each.name().equalsIgnoreCase(name))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "Sealing is '" + name + "', but it must be auto, always or off"));
  }
}
