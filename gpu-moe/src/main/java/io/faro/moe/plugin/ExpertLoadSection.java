package io.faro.moe.plugin;

import io.faro.spark.ui.Html;
import io.faro.spark.ui.TabSection;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Shows how many tokens each expert of an MoE stage got. */
public final class ExpertLoadSection implements TabSection {
  private static final Pattern EXPERT =
      Pattern.compile("faro\\.moe\\.expert\\.(\\d{1,4})\\.tokens");
  private static final int EXPERTS_IN_ROW = 8;

  @Override
  public String storedName() {
    return "expertLoadByStage";
  }

  @Override
  public List<Long> figuresOf(Map<String, String> accumulators) {
    List<Long> load = new ArrayList<>();
    accumulators.forEach(
        (key, tokens) -> {
          Matcher name = EXPERT.matcher(key);
          if (name.matches() && tokens.matches("\\d{1,18}")) {
            int expert = Integer.parseInt(name.group(1));
            while (load.size() <= expert) {
              load.add(0L);
            }
            load.set(expert, Long.parseLong(tokens));
          }
        });
    return load;
  }

  @Override
  public Html render(int stageId, List<Long> load) {
    long most = Collections.max(load);
    List<List<Html>> rows = new ArrayList<>();
    for (int first = 0; first < load.size(); first += EXPERTS_IN_ROW) {
      int end = Math.min(load.size(), first + EXPERTS_IN_ROW);
      List<Html> row = new ArrayList<>(List.of(Html.text(first + " to " + (end - 1))));
      load.subList(first, end).forEach(tokens -> row.add(Html.bar(tokens, most, tokens)));
      rows.add(row);
    }
    List<String> heads =
        Stream.concat(
                Stream.of("Experts"),
                IntStream.range(0, Math.min(load.size(), EXPERTS_IN_ROW)).mapToObj(i -> "+" + i))
            .toList();
    return Html.all(
        List.of(
            Html.text("MoE tokens for each expert, stage " + stageId).in("h4"),
            Html.table("faro-experts-" + stageId, heads, rows)));
  }
}
