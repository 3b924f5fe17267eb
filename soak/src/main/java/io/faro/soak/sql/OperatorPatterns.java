package io.faro.soak.sql;

import io.faro.soak.sql.RandomExpressions.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Collectors;

/**
 * Random queries for Faro's own operators. Each is ordered by all its columns where ties would
 * leave its answer open.
 */
final class OperatorPatterns {
  private final RandomQuery query;
  private final RandomExpressions choose;
  private final SplittableRandom random;
  private final Relation input;

  OperatorPatterns(RandomQuery query, RandomExpressions choose, SplittableRandom random) {
    this.query = query;
    this.choose = choose;
    this.random = random;
    input = query.relation(choose.oneIn(4) ? 1 : 0);
  }

  private Relation.Column any() {
    return choose.pick(input.columns());
  }

  private String direction(Relation.Column column) {
    return column.name() + choose.pick(List.of("", " desc", " nulls last", " desc nulls first"));
  }

  private static Value text(Relation.Column column, String call) {
    return new Value("string(" + column.type().normalised(call) + ")", SqlType.TEXT);
  }

  Relation windows() {
    String partition = choose.oneIn(5) ? "" : "partition by " + any().name();
    String withTies = partition + " order by " + direction(any());
    String total =
        withTies
            + input.columns().stream()
                .map(column -> ", " + direction(column))
                .collect(Collectors.joining());
    List<Value> values = new ArrayList<>(RandomQuery.valuesOf(input.columns()));
    if (choose.oneIn(3)) {
      String rank =
          choose.pick(
              List.of(
                  "row_number() over (" + total,
                  "rank() over (" + withTies,
                  "dense_rank() over (" + withTies));
      return query.select(
          values,
          choose.using(
              "top-k",
              "(select *, %s) place from %s) where place <= %d"
                  .formatted(rank, input.sql(), random.nextInt(1, 4))));
    }
    for (int count = random.nextInt(1, 5); count > 0; count--) {
      Relation.Column column = any();
      String name = column.name();
      String aggregate =
          choose.pick(
              column.type().family == SqlType.Family.NUMBER && column.type() != SqlType.LONG
                  ? List.of("sum", "avg", "max")
                  : List.of("min", "max", "count"));
      String call =
          switch (random.nextInt(6)) {
            case 0 ->
                "%s(%s, %d) over (%s)"
                    .formatted(choose.pick(List.of("lag", "lead")), name, random.nextInt(3), total);
            case 1 ->
                "%s(%s, 1, %s) over (%s)"
                    .formatted(
                        choose.pick(List.of("lag", "lead")),
                        name,
                        column.type().randomValue(random),
                        total);
            case 2 -> "%s(%s) over (%s rows unbounded preceding)".formatted(aggregate, name, total);
            case 3 ->
                "%s(%s) over (%s)"
                    .formatted(aggregate, name, choose.pick(List.of(withTies, total)));
            case 4 -> "%s(%s) over (%s)".formatted(aggregate, name, partition);
            default -> "last(%s, true) over (%s rows unbounded preceding)".formatted(name, total);
          };
      values.add(call.startsWith("count") ? new Value(call, SqlType.LONG) : text(column, call));
    }
    return query.select(values, choose.using("running windows", input.sql()));
  }

  /** Each function takes one of several rows, all of which give the same. */
  Relation choices() {
    Relation.Column key = any();
    Relation.Column other = any();
    String call =
        choose.pick(
            List.of(
                "max_by(%2$s, %2$s)",
                "min_by(%1$s, %2$s)", "first(%1$s)", "last(%1$s, true)", "min(%2$s)"));
    return query.select(
        List.of(
            new Value(key.name(), key.type()),
            text(
                call.contains("%1") ? key : other,
                choose.using("choice of a row", call.formatted(key.name(), other.name())))),
        input.sql() + " group by " + key.name());
  }

  Relation decimals() {
    Relation.Column key = any();
    String value =
        "%s %s %s".formatted(decimal(), choose.pick(List.of("+", "-", "*", "*", "/")), decimal());
    String call =
        choose
            .pick(List.of("sum(%s)", "avg(%s)", "max(%s)"))
            .formatted(choose.using("decimal arithmetic", value));
    return query.select(
        List.of(new Value("string(" + call + ")", SqlType.TEXT)),
        input.sql() + (choose.oneIn(4) ? "" : " group by " + key.name()));
  }

  private String decimal() {
    Relation.Column column = any();
    String value =
        column.type().family == SqlType.Family.NUMBER
            ? column.name()
            : SqlType.DECIMAL.randomValue(random);
    return "try_cast(%s as decimal(%d, %d))"
        .formatted(value, random.nextInt(6, 26), random.nextInt(5));
  }
}
