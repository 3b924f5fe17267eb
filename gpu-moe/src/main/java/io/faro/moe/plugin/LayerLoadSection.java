package io.faro.moe.plugin;

import io.faro.spark.ui.Html;
import io.faro.spark.ui.TabSection;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;

/**
 * Shows how many tokens each expert of each layer of a whole model got. Its accumulator's text is
 * like {@code 0:5,7,0;1:4,4,4}. Its figures are, for each layer, the layer's number, the number of
 * its experts, and their tokens.
 */
public final class LayerLoadSection implements TabSection {
  public static final String ACCUMULATOR = "faro.moe.layerLoad";

  /** Leaves out what is malformed, since the text may come from any event log. */
  public static SortedMap<Integer, long[]> parse(String text) {
    SortedMap<Integer, long[]> byLayer = new TreeMap<>();
    for (String layer : text.split(";", -1)) {
      String[] numbers = layer.split("[:,]", -1);
      if (numbers.length > 1
          && numbers[0].length() < 10
          && Arrays.stream(numbers).allMatch(number -> number.matches("\\d{1,15}"))) {
        byLayer.put(
            Integer.valueOf(numbers[0]),
            Arrays.stream(numbers).skip(1).mapToLong(Long::parseLong).toArray());
      }
    }
    return byLayer;
  }

  public static String format(SortedMap<Integer, long[]> byLayer) {
    StringJoiner text = new StringJoiner(";");
    byLayer.forEach((layer, load) -> text.add(layer + ":" + StringUtils.join(load, ',')));
    return text.toString();
  }

  @Override
  public String storedName() {
    return "layerLoadByStage";
  }

  @Override
  public List<Long> figuresOf(Map<String, String> accumulators) {
    List<Long> figures = new ArrayList<>();
    parse(accumulators.getOrDefault(ACCUMULATOR, ""))
        .forEach(
            (layer, load) -> {
              figures.addAll(List.of((long) layer, (long) load.length));
              Arrays.stream(load).forEach(figures::add);
            });
    return figures;
  }

  @Override
  public Html render(int stageId, List<Long> figures) {
    List<List<Html>> rows = new ArrayList<>();
    for (int at = 0; at < figures.size(); ) {
      List<Long> load = figures.subList(at + 2, at + 2 + figures.get(at + 1).intValue());
      long most = Collections.max(load);
      long all = load.stream().mapToLong(tokens -> tokens).sum();
      double excess = (double) most * load.size() / Math.max(1, all);
      String busiest =
          String.format(Locale.ROOT, "%d, with %.1f times the mean", load.indexOf(most), excess);
      Html unused = Html.text(Collections.frequency(load, 0L));
      rows.add(List.of(Html.text(figures.get(at)), chart(load, most), Html.text(busiest), unused));
      at += 2 + load.size();
    }
    return Html.all(
        List.of(
            Html.text("MoE tokens for each layer and expert, stage " + stageId).in("h4"),
            Html.table(
                "faro-layers-" + stageId,
                List.of("Layer", "Tokens by expert", "Busiest expert", "Unused experts"),
                rows)));
  }

  private static Html chart(List<Long> load, long most) {
    StringBuilder svg =
        new StringBuilder("<svg width='512' height='24' viewBox='0 0 " + load.size());
    svg.append(" 1' preserveAspectRatio='none' fill='#3b7dd8'>");
    for (int expert = 0; expert < load.size(); expert++) {
      double height = (double) load.get(expert) / Math.max(1, most);
      svg.append(
          String.format(
              Locale.ROOT,
              "<rect x='%d' y='%.2f' width='.85' height='%.2f'><title>Expert %1$d: %d</title></rect>",
              expert,
              1 - height,
              height,
              load.get(expert)));
    }
    return new Html(svg + "</svg>");
  }
}
