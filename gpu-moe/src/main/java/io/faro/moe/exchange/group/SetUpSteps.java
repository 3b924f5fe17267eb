package io.faro.moe.exchange.group;

import io.faro.moe.backend.Backend;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * Set-up in steps that all ranks take together. If a step fails on one rank, it fails on all, with
 * that cause.
 */
public final class SetUpSteps {
  private static final String SEPARATOR = "\0";

  public interface Step {
    List<String> run() throws IOException;
  }

  private SetUpSteps() {}

  /** A collective call, so that a rank without its device does not leave the others waiting. */
  public static Backend openTogether(ExchangeOptions options, Supplier<Backend> opener)
      throws IOException {
    List<Backend> opened = new ArrayList<>();
    try {
      together(
          options.allGather(),
          () -> {
            opened.add(opener.get());
            return List.of();
          });
      return opened.get(0);
    } catch (IOException | RuntimeException e) {
      opened.forEach(Backend::close);
      throw e;
    }
  }

  static void meetAfter(Exception failure, ExchangeOptions.AllGather ranks, String text) {
    try {
      ranks.of(text);
    } catch (IOException | RuntimeException alsoFailed) {
      failure.addSuppressed(alsoFailed);
    }
  }

  /** Returns every rank's fields. */
  static List<List<String>> together(ExchangeOptions.AllGather ranks, Step step)
      throws IOException {
    String mine;
    try {
      mine = SEPARATOR + String.join(SEPARATOR, step.run());
    } catch (IOException | RuntimeException e) {
      meetAfter(e, ranks, e.toString().replace(SEPARATOR, " "));
      throw e;
    }
    List<List<String>> all = new ArrayList<>();
    for (String text : ranks.of(mine)) {
      if (!text.startsWith(SEPARATOR)) {
        throw new IOException("Rank " + all.size() + " cannot start: " + text);
      }
      all.add(List.of(text.substring(1).split(SEPARATOR, -1)));
    }
    return all;
  }
}
