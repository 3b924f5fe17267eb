package io.faro.sql.operator;

import io.faro.sql.compat.Operators;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;

/**
 * What an operator shows to those above it. All of that follows from its step and its child, so all
 * facades are equal.
 */
public final class Facade implements Serializable {
  private static final long serialVersionUID = 1;

  final ArrayList<Attribute> columns;
  final ArrayList<SortOrder> ordering;

  /** Tasks need none of these. */
  final transient @Nullable Partitioning partitioning;

  final transient @Nullable SparkPlan replaced;

  /** The stock operator's arguments stand for the new one's in plans. */
  public Facade(
      List<Attribute> columns,
      Partitioning partitioning,
      List<SortOrder> ordering,
      SparkPlan stock) {
    this.columns = new ArrayList<>(columns);
    this.ordering = new ArrayList<>(ordering);
    this.partitioning = partitioning;
    replaced = stock;
  }

  /** With the partitions and the order of a stock operator. */
  public static Facade of(SparkPlan stock, List<Attribute> columns) {
    return new Facade(columns, stock.outputPartitioning(), Operators.ordering(stock), stock);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Facade;
  }

  @Override
  public int hashCode() {
    return 0;
  }
}
