package io.faro.sql.compat;

import java.lang.reflect.Constructor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Spark's own merging of plans that differ in their conditions, which it has from 4.2 on. */
public final class SparksMerger {
  /** One plan for all, and for each of them its columns there. */
  public record Merged(LogicalPlan plan, List<List<Attribute>> columns) {}

  private static final Optional<Constructor<?>> WITH_SWITCHES =
      Stream.of("execution.planmerging", "catalyst.optimizer")
          .map(where -> "org.apache.spark.sql." + where + ".PlanMerger")
          .filter(org.apache.spark.util.Utils::classIsLoadable)
          .flatMap(
              name ->
                  Stream.of(
                      org.apache.spark.util.Utils.classForName(name, true, false)
                          .getConstructors()))
          .filter(constructor -> constructor.getParameterCount() >= 3)
          .findFirst();

  private SparksMerger() {}

  /** Empty if this Spark cannot merge them all. */
  @SuppressWarnings("unchecked")
  public static Optional<Merged> merge(List<LogicalPlan> plans) {
    if (WITH_SWITCHES.isEmpty()) {
      return Optional.empty();
    }
    // The switches let conditions differ, on both sides, and below joins.
    Class<?> type = WITH_SWITCHES.get().getDeclaringClass();
    Object merger = Reflection.create(type, true, true, true);
    List<List<Attribute>> columns = new ArrayList<>();
    LogicalPlan merged = plans.get(0);
    for (LogicalPlan plan : plans) {
      scala.Product result = (scala.Product) Reflection.call(type, merger, "merge", plan, false);
      if (!result.productElement(1).equals(0)) {
        return Optional.empty();
      }
      merged = (LogicalPlan) ((scala.Product) result.productElement(0)).productElement(0);
      scala.collection.Map<Attribute, Integer> places =
          (scala.collection.Map<Attribute, Integer>) result.productElement(2);
      columns.add(
          Trees.output(plan).stream()
              .map(column -> places.get(column).get())
              .map(Trees.output(merged)::get)
              .toList());
    }
    return Optional.of(new Merged(merged, columns));
  }
}
