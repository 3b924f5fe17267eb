package io.faro.moe.cluster;

import io.faro.moe.plugin.LayerLoadSection;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.util.AccumulatorV2;

/**
 * The tokens of each expert of each layer, in one accumulator, since a model can have tens of
 * thousands of experts. What is added and the sum are texts in {@link LayerLoadSection}'s form.
 */
final class LayerLoad extends AccumulatorV2<String, String> {
  private static final long serialVersionUID = 1;

  private final TreeMap<Integer, long[]> byLayer = new TreeMap<>();

  @Override
  public synchronized boolean isZero() {
    return byLayer.isEmpty();
  }

  @Override
  public AccumulatorV2<String, String> copy() {
    LayerLoad copy = new LayerLoad();
    copy.merge(this);
    return copy;
  }

  @Override
  public synchronized void reset() {
    byLayer.clear();
  }

  @Override
  public synchronized void add(String load) {
    for (Map.Entry<Integer, long[]> layer : LayerLoadSection.parse(load).entrySet()) {
      long[] more = layer.getValue();
      long[] sums = byLayer.computeIfAbsent(layer.getKey(), key -> new long[more.length]);
      for (int expert = 0; expert < sums.length; expert++) {
        sums[expert] += more[expert];
      }
    }
  }

  @Override
  public void merge(AccumulatorV2<String, String> other) {
    add(other.value());
  }

  @Override
  public synchronized String value() {
    return LayerLoadSection.format(byLayer);
  }

  /** A heartbeat serialises it while the task adds to it. */
  private synchronized void writeObject(java.io.ObjectOutputStream out) throws java.io.IOException {
    out.defaultWriteObject();
  }
}
