package io.faro.tools.report;

import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** Keeps other people's text from controlling a terminal. */
public final class Terminal {
  /** Escapes and line breaks, and the marks that reverse or hide text. */
  private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

  private Terminal() {}

  /** The text on one line, with a space for each control character. */
  public static String flat(String text) {
    return CONTROL.matcher(text).replaceAll(" ");
  }

  /** The text on one line, with each control character as its code, such as U+001B. */
  public static String safe(String text) {
    return CONTROL
        .matcher(text)
        .replaceAll(found -> "[U+%04X]".formatted(found.group().codePointAt(0)));
  }

  /** Its message, on one short line. */
  public static String describe(Throwable failure) {
    return StringUtils.abbreviate(
        StringUtils.normalizeSpace(
            Objects.requireNonNullElse(failure.getMessage(), failure.toString())),
        400);
  }
}
