package io.faro.soak.sql;

import io.faro.soak.sql.RandomExpressions.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Random queries of the shapes that the rules look for, which chance alone would seldom make. */
final class RulePatterns {
  private final RandomQuery query;
  private final List<Relation> tables;
  private final RandomExpressions choose;
  private final SplittableRandom random;

  RulePatterns(
      RandomQuery query, List<Relation> tables, RandomExpressions choose, SplittableRandom random) {
    this.query = query;
    this.tables = tables;
    this.choose = choose;
    this.random = random;
  }

  Relation of(QueryPattern pattern) {
    return switch (pattern) {
      case ANY -> of(choose.pick(QueryPattern.byShare()));
      case GROUPED_JOIN -> grouped(query.join(random.nextInt(1, 3)), false);
      case ROLLUP -> grouped(choose.oneIn(3) ? query.table() : query.join(1), true);
      case TOTALS -> totalsOfOneTable();
      case SET_OPERATION -> setOperations();
      case WINDOW_OVER_GROUPS -> windowOverGroups();
      case DERIVED_SIDE -> joinWithDerivedSide();
      case WINDOW -> new OperatorPatterns(query, choose, random).windows();
      case CHOICE -> new OperatorPatterns(query, choose, random).choices();
      case DECIMAL -> new OperatorPatterns(query, choose, random).decimals();
    };
  }

  /** Its result is text, so that another type or scale would show. */
  private Value function(List<Relation.Column> columns, boolean mayBeDistinct) {
    Relation.Column column = choose.pick(columns);
    String value = column.name();
    List<String> functions =
        new ArrayList<>(List.of("count(*)", "count(%s)", "min(%s)", "max(%s)"));
    if (column.type().family == SqlType.Family.NUMBER) {
      functions.addAll(List.of("sum(%s)", "sum(%s)", "sum(%s)", "avg(%s)", "avg(%s)"));
      if (choose.oneIn(3)) {
        functions.addAll(List.of("sum(%s / 2)", "sum(%1$s * %1$s)", "try_sum(%s)"));
      }
    }
    if (mayBeDistinct) {
      functions.addAll(List.of("count(distinct %s)", "count(distinct %s)"));
    }
    // A double loses digits of such values, by the order in which it adds them.
    boolean isWide = column.type() == SqlType.LONG || column.type() == SqlType.INT;
    functions.removeIf(
        function ->
            (isWide && function.contains("/"))
                || (column.type() == SqlType.LONG && function.startsWith("avg")));
    String call =
        choose
            .pick(functions)
            .formatted(
                choose.oneIn(6)
                    ? "coalesce(%s, %s)".formatted(value, column.type().randomValue(random))
                    : value);
    call +=
        choose.oneIn(8)
            ? choose.using(
                "function with a filter",
                " filter (where " + choose.pick(columns).name() + " is not null)")
            : "";
    return new Value(
        "string(" + (call.startsWith("count") ? call : column.type().normalised(call)) + ")",
        SqlType.TEXT);
  }

  private List<Relation.Column> someOf(List<Relation.Column> columns, int least) {
    List<Relation.Column> some = new ArrayList<>(columns);
    for (int count = random.nextInt(least, 3); some.size() > count; ) {
      some.remove(random.nextInt(some.size()));
    }
    return some;
  }

  private Relation grouped(Relation input, boolean expands) {
    List<Relation.Column> keys = someOf(input.columns(), expands ? 1 : 0);
    String names = new Relation("", keys).names();
    List<Value> results = new ArrayList<>(RandomQuery.valuesOf(keys));
    List<Relation.Column> measures = someOf(input.columns(), 1);
    for (int count = random.nextInt(1, 4); count > 0; count--) {
      results.add(function(measures, choose.oneIn(3)));
    }
    if (expands && choose.oneIn(4)) {
      input
          .columns()
          .forEach(
              column ->
                  results.add(
                      new Value(
                          choose.using(
                              "several distinct aggregates",
                              "count(distinct " + column.name() + ")"),
                          SqlType.LONG)));
    } else if (expands) {
      names =
          choose.using(
              "rollup",
              choose
                  .pick(
                      List.of(
                          "rollup(%1$s)",
                          "cube(%1$s)",
                          "grouping sets ((%1$s), (%2$s), ())",
                          "grouping sets ((%1$s), (%1$s))"))
                  .formatted(names, keys.get(0).name()));
      results.add(new Value("grouping_id()", SqlType.LONG));
    }
    return query.select(results, input.sql() + (keys.isEmpty() ? "" : " group by " + names));
  }

  private Relation totalsOfOneTable() {
    Relation table = choose.pick(tables);
    Relation other = choose.pick(tables);
    boolean joins = choose.oneIn(4);
    List<Relation.Column> measures =
        someOf(table.columns(), 1).stream()
            .map(column -> new Relation.Column("f." + column.name(), column.type()))
            .toList();
    boolean distinct = choose.oneIn(4);
    List<Relation> parts = new ArrayList<>();
    for (int count = random.nextInt(2, 4); count > 0; count--) {
      String from =
          filtered(table)
              + " f"
              + (joins
                  ? " join (select /*+ broadcast */ * from %s) d on f.%s = d.%s"
                      .formatted(
                          filtered(other),
                          table.columns().get(0).name(),
                          other.columns().get(0).name())
                  : "");
      parts.add(
          query.select(
              List.of(
                  function(measures, false),
                  distinct
                      ? new Value(
                          "string(count(distinct " + measures.get(0).name() + "))", SqlType.TEXT)
                      : function(measures, false)),
              from));
    }
    choose.using("totals of one table", "");
    return switch (random.nextInt(3)) {
      case 0 ->
          new Relation(
              parts.stream()
                  .map(Relation::sql)
                  .collect(Collectors.joining(" union all ", "(", ")")),
              parts.get(0).columns());
      case 1 ->
          query.select(
              parts.stream()
                  .flatMap(part -> RandomQuery.valuesOf(part.columns()).stream())
                  .toList(),
              parts.stream().map(Relation::sql).collect(Collectors.joining(" cross join ")));
      default ->
          query.select(
              parts.stream()
                  .map(
                      part ->
                          new Value(
                              "(select concat_ws('|', %s) from %s)"
                                  .formatted(part.names(), part.sql()),
                              SqlType.TEXT))
                  .toList(),
              "range(2)");
    };
  }

  private String filtered(Relation table) {
    Relation.Column column = choose.pick(table.columns());
    String condition =
        choose.oneIn(6)
            ? choose.condition(table.columns())
            : column.name()
                + choose.pick(List.of(" < ", " >= ", " <> "))
                + column.type().randomValue(random);
    return "(select * from " + table.sql() + (choose.oneIn(6) ? "" : " where " + condition) + ")";
  }

  private Relation setOperations() {
    Relation table = choose.pick(tables);
    List<Value> columns = RandomQuery.valuesOf(someOf(table.columns(), 1));
    Supplier<Relation> part = () -> query.select(columns, filtered(table));
    Relation first = part.get();
    String sql = distinctAtTimes(first);
    for (int count = random.nextInt(1, 3); count > 0; count--) {
      String operation = choose.pick(List.of("intersect", "except"));
      sql =
          "(%s %s %s)"
              .formatted(sql, choose.using(operation, operation), distinctAtTimes(part.get()));
    }
    return new Relation(sql, first.columns());
  }

  private String distinctAtTimes(Relation rows) {
    return choose.oneIn(4) ? rows.sql() : "(select distinct * from " + rows.sql() + ")";
  }

  private Relation windowOverGroups() {
    Relation input = choose.oneIn(2) ? query.table() : query.join(1);
    List<Relation.Column> keys =
        input.columns().subList(0, Math.min(input.columns().size(), random.nextInt(2, 4)));
    String names = new Relation("", keys).names();
    String window =
        choose.pick(List.of("sum(count(*))", "row_number()", "lag(count(*))"))
            + " over (partition by %s order by %s)".formatted(choose.pick(keys).name(), names);
    return query.select(
        RandomQuery.with(
            RandomQuery.valuesOf(keys),
            choose.using("window over groups", "bigint(" + window + ")"),
            SqlType.LONG),
        input.sql() + " group by " + names);
  }

  private Relation joinWithDerivedSide() {
    Relation large = query.relation(random.nextInt(2));
    Relation rows = query.table();
    Relation.Column key = rows.columns().get(0);
    List<Value> all = RandomQuery.valuesOf(rows.columns());
    Relation small =
        switch (random.nextInt(5)) {
          case 0 ->
              query.select(
                  all.subList(0, 1),
                  choose.using(
                      "having",
                      "%s group by %s having count(*) %s 2"
                          .formatted(rows.sql(), key.name(), choose.pick(List.of("<", ">=")))));
          case 1 ->
              query.select(
                  all,
                  choose.using(
                      "latest row",
                      "(select *, row_number() over (partition by %s order by %s) place from %s) where place = 1 and %s"
                          .formatted(
                              key.name(),
                              rows.names(),
                              rows.sql(),
                              choose.condition(rows.columns()))));
          case 2 -> query.select(all, "(select distinct * from " + rows.sql() + ")");
          case 3 -> query.join(1);
          default ->
              query.select(
                  all,
                  choose.using(
                      "broadcast hint", "(select /*+ broadcast */ * from " + rows.sql() + ")"));
        };
    String type = choose.pick(List.of("inner", "inner", "left semi", "left semi", "right outer"));
    return query.select(
        RandomQuery.valuesOf(
            type.endsWith("semi")
                ? large.columns()
                : List.of(large.columns().get(0), choose.pick(small.columns()))),
        "%s %s join %s on %s"
            .formatted(large.sql(), type, small.sql(), choose.joinCondition(large, small)));
  }
}
