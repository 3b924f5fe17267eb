package io.faro.moe.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class LayerLoadSectionTest {
  private final LayerLoadSection section = new LayerLoadSection();

  @Test
  void eachLayerHasARow() {
    List<Long> figures =
        section.figuresOf(Map.of(LayerLoadSection.ACCUMULATOR, "1:2,0,7;3:4,4;<b>:1;4:"));
    assertThat(figures).containsExactly(1L, 3L, 2L, 0L, 7L, 3L, 2L, 4L, 4L);
    assertThat(section.render(5, figures).markup())
        .contains("faro-layers-5", "Expert 2: 7", "<td>2, with 2.3 times the mean</td><td>1</td>");
    assertThat(section.figuresOf(Map.of())).isEmpty();
  }

  @Test
  void whatIsFormattedParsesAgainAndAnyTextRenders() {
    SplittableRandom random = new SplittableRandom(1);
    for (int round = 0; round < 500; round++) {
      TreeMap<Integer, long[]> load = new TreeMap<>();
      random
          .ints(3, 0, 99)
          .forEach(
              layer -> load.put(layer, random.longs(1 + random.nextInt(9), 0, 1L << 40).toArray()));
      String text = LayerLoadSection.format(load);
      assertThat(LayerLoadSection.format(LayerLoadSection.parse(text))).isEqualTo(text);
      StringBuilder damaged = new StringBuilder(text);
      damaged.setCharAt(random.nextInt(text.length()), ":;,-9<".charAt(random.nextInt(6)));
      assertThat(
              section
                  .render(
                      0,
                      section.figuresOf(Map.of(LayerLoadSection.ACCUMULATOR, damaged.toString())))
                  .markup())
          .endsWith("</table>");
    }
  }
}
