package io.faro.sql.joinfilter;

import io.faro.sql.plan.PlanNode;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** Where a filter's keys come from: one scan, or one for each branch of a union. */
record KeySource(List<Scan> scans) {
  /** The keys of those rows of a scan that pass its own conditions and some other filters. */
  record Scan(PlanNode node, List<Expression> keys, List<Restriction> restrictions) {}

  /** Another filter, with its keys in the columns of the scan that it restricts. */
  record Restriction(List<Expression> keys, KeySource source) {}

  List<PlanNode> nodes() {
    return scans.stream().map(Scan::node).toList();
  }

  /** This source and all that it needs. */
  Stream<KeySource> withRestrictions() {
    return Stream.concat(
        Stream.of(this),
        scans.stream()
            .flatMap(scan -> scan.restrictions().stream())
            .flatMap(restriction -> restriction.source().withRestrictions()));
  }
}
