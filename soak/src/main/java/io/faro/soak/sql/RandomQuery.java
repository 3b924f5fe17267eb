package io.faro.soak.sql;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A random query whose answer SQL defines, apart from the order of its rows. */
final class RandomQuery {
  private static final int MAX_COLUMNS = 4;
  private static final List<String> JOINS =
      List.of(
          "inner",
          "inner",
          "inner",
          "inner",
          "left outer",
          "left outer",
          "right outer",
          "full outer",
          "left semi",
          "left anti");

  final Set<String> features = new TreeSet<>();
  final String sql;

  private final SplittableRandom random;
  private final RandomExpressions expressions;
  private final List<Relation> tables;
  private final List<String> sharedPlans = new ArrayList<>();
  private int names;

  RandomQuery(List<Relation> tables, QueryPattern pattern, SplittableRandom random) {
    this.random = random;
    this.tables = new ArrayList<>(tables);
    expressions = new RandomExpressions(random, features);
    Optional<Relation> twins = Optional.empty();
    if (expressions.oneIn(4)) {
      Relation shared = relation(random.nextInt(2));
      sharedPlans.add("with shared as " + expressions.using("shared subplan", shared.sql()) + "\n");
      if (expressions.oneIn(3)) {
        twins = twinJoins(shared.columns());
      }
      this.tables.addAll(
          Collections.nCopies(tables.size(), new Relation("shared", shared.columns())));
    }
    Relation result =
        twins.orElseGet(
            () ->
                pattern == QueryPattern.ANY && expressions.oneIn(3)
                    ? relation(expressions.pick(List.of(1, 1, 2, 2, 2, 3, 4)))
                    : withSteps(
                        new RulePatterns(this, this.tables, expressions, random).of(pattern)));
    if (expressions.oneIn(4)) {
      result = totals(result);
    }
    sql =
        String.join("", sharedPlans)
            + result.columns().stream()
                .map(column -> column.type().normalised(column.name()))
                .collect(Collectors.joining(", ", "select ", " from " + result.sql()));
  }

  /** Nothing above these can see the order of the rows. */
  private Relation totals(Relation input) {
    String row =
        input.columns().stream()
            .map(column -> column.type().normalised(column.name()))
            .collect(Collectors.joining(", ", "hash(", ")"));
    return select(
        List.of(
            new RandomExpressions.Value(expressions.using("totals", "count(*)"), SqlType.LONG),
            new RandomExpressions.Value("sum(" + row + ")", SqlType.LONG)),
        input.sql());
  }

  /** A query with this many joins. All columns of the whole query have names of their own. */
  Relation relation(int joins) {
    return withSteps(joins == 0 ? table() : join(joins));
  }

  private Relation withSteps(Relation relation) {
    while (expressions.oneIn(3)) {
      relation = step(relation);
    }
    return relation;
  }

  /** Two joins that can share the shared plan's exchange, although they want other rows of it. */
  private Optional<Relation> twinJoins(List<Relation.Column> shared) {
    return shared.stream()
        .filter(column -> column.type() == SqlType.INT)
        .findFirst()
        .map(
            key -> {
              Relation first = joinWithShared(shared, key);
              return new Relation(
                  expressions.using(
                      "twin joins",
                      "(%s union all %s)"
                          .formatted(first.sql(), joinWithShared(shared, key).sql())),
                  first.columns());
            });
  }

  private Relation joinWithShared(List<Relation.Column> shared, Relation.Column key) {
    Relation other = table();
    return select(
        valuesOf(shared),
        "shared %s join %s on %s = cast(%s as int)"
            .formatted(
                expressions.pick(List.of("inner", "inner", "left semi", "right outer")),
                other.sql(),
                key.name(),
                other.columns().get(0).name()));
  }

  Relation table() {
    if (expressions.oneIn(12)) {
      return select(
          List.of(new RandomExpressions.Value("id", SqlType.LONG)),
          "range(" + random.nextInt(8) + ")");
    }
    Relation table = expressions.pick(tables);
    return select(
        valuesOf(table.columns()),
        table.sql()
            + (expressions.oneIn(2) ? " where " + expressions.condition(table.columns()) : ""));
  }

  Relation join(int joins) {
    int leftJoins = expressions.oneIn(2) ? joins - 1 : random.nextInt(joins);
    Relation left = relation(leftJoins);
    Relation right = relation(joins - 1 - leftJoins);
    if (expressions.oneIn(5)) {
      return select(
          valuesOf(left.columns()), left.sql() + " where " + subqueryCondition(left, right));
    }
    String type = expressions.pick(JOINS);
    List<Relation.Column> columns = new ArrayList<>(left.columns());
    if (!type.endsWith("semi") && !type.endsWith("anti")) {
      columns.addAll(right.columns());
    }
    while (columns.size() > MAX_COLUMNS) {
      columns.remove(random.nextInt(columns.size()));
    }
    return select(
        valuesOf(columns),
        "%s\n%s join %s on %s"
            .formatted(
                left.sql(),
                expressions.using(type + " join", type),
                right.sql(),
                expressions.joinCondition(left, right)));
  }

  private String subqueryCondition(Relation outer, Relation inner) {
    Optional<List<RandomExpressions.Value>> pair = expressions.comparable(outer, inner);
    String kind =
        pair.isEmpty()
            ? "exists"
            : expressions.pick(List.of("in", "not in", "exists", "not exists", "scalar subquery"));
    features.add(kind);
    String condition;
    if (kind.endsWith("exists")) {
      condition =
          "%s (select 1 from %s where %s)"
              .formatted(kind, inner.sql(), expressions.joinCondition(outer, inner));
    } else {
      String value = pair.get().get(1).sql();
      condition =
          "%s %s (select %s from %s)"
              .formatted(
                  pair.get().get(0).sql(),
                  kind.endsWith("in") ? kind : "<=",
                  kind.endsWith("in") ? value : "max(" + value + ")",
                  inner.sql());
    }
    return expressions.oneIn(4)
        ? expressions.using(
            "existence join", condition + " or " + expressions.condition(outer.columns()))
        : condition;
  }

  private Relation step(Relation input) {
    List<RandomExpressions.Value> all = valuesOf(input.columns());
    String from = input.sql();
    return switch (random.nextInt(20)) {
      case 0, 1, 2 -> select(all, from + " where " + expressions.condition(input.columns()));
      case 3, 4, 5 -> select(input.columns().stream().map(expressions::from).toList(), from);
      case 6, 7, 8, 9 -> aggregate(input);
      case 10, 11 -> window(input);
      case 12, 13, 14 -> setOperation(input);
      case 15 ->
          select(
              all,
              expressions.using(
                  "limit", from + " order by " + input.names() + " limit " + random.nextInt(1, 9)));
      case 16 ->
          select(
              all,
              expressions.using(
                  "sample",
                  from + " tablesample (70 percent) repeatable (" + random.nextInt(9) + ")"));
      case 17 ->
          select(
              all,
              from
                  + (expressions.oneIn(2)
                      ? expressions.using("non-deterministic", " where rand(7) < 0.7")
                      : " distribute by " + all.get(0).sql()));
      case 18 ->
          select(
              with(all, expressions.using("generator", "explode(array(1, 2))"), SqlType.INT), from);
      default ->
          select(
              all,
              expressions.using(
                  "empty side",
                  "%s where hash(%s) = 0"
                      .formatted(from, all.get(0).type().normalised(all.get(0).sql()))));
    };
  }

  private Relation aggregate(Relation input) {
    List<Relation.Column> keys =
        input.columns().subList(0, random.nextInt(Math.min(3, input.columns().size() + 1)));
    String names = new Relation("", keys).names();
    Relation.Column other = expressions.pick(input.columns());
    List<RandomExpressions.Value> results =
        with(
            valuesOf(keys),
            expressions.using("aggregate", "max(" + other.name() + ")"),
            other.type());
    if (other.type() == SqlType.DECIMAL || other.type() == SqlType.WIDE_DECIMAL) {
      String sum = expressions.using("sum of decimals", "sum(" + other.name() + ")");
      results =
          with(
              results,
              "cast(" + sum + " as " + SqlType.WIDE_DECIMAL.sql + ")",
              SqlType.WIDE_DECIMAL);
    }
    // Half of a group can fail where the whole group does not.
    String count =
        expressions.oneIn(3)
            ? expressions.using("failing expression", "6 div (count(*) - 1)")
            : "count(*)";
    String grouping =
        keys.isEmpty()
            ? ""
            : " group by "
                + (expressions.oneIn(4)
                    ? expressions.using("rollup", "rollup(" + names + ")")
                    : names);
    return select(with(results, count, SqlType.LONG), input.sql() + grouping);
  }

  private Relation window(Relation input) {
    String partition =
        expressions.oneIn(5) ? "" : "partition by " + expressions.pick(input.columns()).name();
    String ordered = partition + " order by " + input.names();
    String function =
        switch (random.nextInt(4)) {
          case 0 -> "count(*) over (" + partition + ")";
          case 1 ->
              expressions.using(
                  "window frame",
                  "count(*) over (%s %s)"
                      .formatted(
                          ordered,
                          expressions.pick(
                              List.of(
                                  "rows between 2 preceding and 1 following",
                                  "range between unbounded preceding and current row",
                                  "range between current row and unbounded following"))));
          default -> "rank() over (" + ordered + ")";
        };
    Relation ranked =
        select(
            with(
                valuesOf(input.columns()),
                expressions.using("window", "cast(" + function + " as int)"),
                SqlType.INT),
            input.sql());
    return expressions.oneIn(2)
        ? ranked
        : select(
            valuesOf(ranked.columns()),
            "%s where %s <= 2"
                .formatted(ranked.sql(), ranked.columns().get(input.columns().size()).name()));
  }

  private Relation setOperation(Relation first) {
    Relation second = relation(0);
    List<RandomExpressions.Value> matching = new ArrayList<>();
    for (Relation.Column column : first.columns()) {
      List<Relation.Column> alike =
          second.columns().stream().filter(other -> other.type() == column.type()).toList();
      matching.add(
          new RandomExpressions.Value(
              alike.isEmpty() ? column.type().randomValue(random) : expressions.pick(alike).name(),
              column.type()));
    }
    String operation =
        expressions.pick(List.of("union all", "union all", "union", "intersect", "except"));
    return new Relation(
        "(%s %s %s)"
            .formatted(
                first.sql(),
                expressions.using(operation, operation),
                select(matching, second.sql()).sql()),
        first.columns());
  }

  Relation select(List<RandomExpressions.Value> values, String from) {
    List<Relation.Column> columns = new ArrayList<>();
    StringJoiner list = new StringJoiner(", ");
    for (RandomExpressions.Value value : values) {
      String name = "v" + names++;
      columns.add(new Relation.Column(name, value.type()));
      list.add(value.sql() + " as " + name);
    }
    return new Relation("(select " + list + " from " + from + ")", columns);
  }

  static List<RandomExpressions.Value> valuesOf(List<Relation.Column> columns) {
    return columns.stream()
        .map(column -> new RandomExpressions.Value(column.name(), column.type()))
        .toList();
  }

  static List<RandomExpressions.Value> with(
      List<RandomExpressions.Value> values, String sql, SqlType type) {
    return Stream.concat(values.stream(), Stream.of(new RandomExpressions.Value(sql, type)))
        .toList();
  }
}
