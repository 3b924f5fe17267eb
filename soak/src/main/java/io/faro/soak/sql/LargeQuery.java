package io.faro.soak.sql;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * A random job on {@link LargeTables}, mostly with default settings. Its joins are those of a star
 * schema, since joins of any columns would be far too large.
 */
final class LargeQuery {
  private static final List<Action> OF_MANY_ROWS =
      List.of(
          Action.TAKEN_TWICE_AS_AN_RDD,
          Action.SPLIT_WITH_A_SEED,
          Action.CACHED,
          Action.WRITTEN,
          Action.WRITTEN);

  /** It keeps nearly every row. */
  private static final String COSTLY =
      "lower(body) like '%a%b%c%' and lower(body) not like '%dead%beef%'";

  private final SplittableRandom random;
  private final Set<String> features = new TreeSet<>(Set.of("large tables"));
  private final RandomExpressions choose;
  private final Map<String, String> settings = new TreeMap<>();
  private String observed = "";
  private boolean isSelective;
  private boolean hasNoDay;

  private LargeQuery(SplittableRandom random) {
    this.random = random;
    choose = new RandomExpressions(random, features);
    settings.put(FuzzedJob.PARTITIONS, choose.pick(List.of("2", "8", "40", "200")));
    settings.put("spark.sql.files.maxPartitionBytes", "4m");
    settings.put(FuzzedJob.BROADCASTS, choose.pick(List.of("-1", "100k", "100k", "10m")));
    settings.put(FuzzedJob.ADAPTIVE, "" + !choose.oneIn(8));
    settings.put(FuzzedJob.WHOLE_STAGE, "" + !choose.oneIn(8));
    if (choose.oneIn(4)) {
      settings.put(FuzzedJob.RULES, "always");
    }
  }

  static FuzzedJob of(SplittableRandom random) {
    return new LargeQuery(random).job();
  }

  private FuzzedJob job() {
    return switch (random.nextInt(16)) {
      case 0 -> {
        features.add("hot key with a wide partner");
        yield choose.oneIn(2)
            ? job(
                "select k, who, body from clicks join pages using (k)",
                Action.TAKEN_TWICE_AS_AN_RDD)
            : job(
                "select count(*), sum(length(who || body)) from clicks join pages using (k)",
                Action.COLLECTED);
      }
      case 1 ->
          job(
              "select count(*), max(h), max(kind) from payments join accounts using (ticket) where kind between 0 and %d"
                  .formatted(random.nextInt(10)),
              Action.KEPT);
      case 2 -> {
        settings.put(FuzzedJob.ADAPTIVE, "false");
        yield job(
            "select count_if(n is null) from (select * from %s where kind = 1) left join (select day, count(h) n from sales group by day) using (day)"
                .formatted(LargeTables.MEMBERS),
            Action.RACED_BY_AN_INSERT);
      }
      case 3, 4, 5, 6, 7, 8 -> job(manyRows(), choose.pick(OF_MANY_ROWS));
      default -> {
        observed = choose.oneIn(3) ? choose.pick(List.of("items", "returns")) : "";
        yield job(fewRows(), Action.COLLECTED);
      }
    };
  }

  private FuzzedJob job(String sql, Action action) {
    return new FuzzedJob(sql, features, settings, action, observed, true);
  }

  /** The first column is the key by which a merge join would order the rows. */
  private String manyRows() {
    String rows = joins();
    return switch (random.nextInt(9)) {
      case 6 ->
          choose.using(
              "top-k",
              "select k, ticket, title from (select *, rank() over (partition by k order by day desc) n from %s) where n <= 2"
                  .formatted(rows));
      case 7 ->
          choose.using(
              "running windows",
              "select k, ticket, lag(title) over w t, sum(price) over w s from %s window w as (partition by k order by ticket)"
                  .formatted(rows));
      case 8 ->
          choose.using(
              "choice of a row",
              "select k, day, max(title) t, max_by(h, ticket) h from " + rows + " group by k, day");
      case 0 ->
          choose.using(
              "first of each key", "select k, first(title), count(*) from " + rows + " group by k");
      case 1 ->
          choose.using(
              "sum of decimals",
              "select k, segment, sum(price) from " + rows + " group by k, segment");
      case 2 ->
          choose.using(
              "window frame",
              "select k, ticket, sum(price) over (partition by k order by ticket rows between 2 preceding and current row) s from "
                  + rows);
      default -> "select k, ticket, h, title from " + rows;
    };
  }

  private String fewRows() {
    int shape = random.nextInt(10);
    // A filter must drop much before too few tasks show, and everything before a join is skipped.
    isSelective = shape == 2 || shape == 3;
    hasNoDay = !observed.isEmpty() && choose.oneIn(2);
    String rows = joins();
    return switch (shape) {
      case 0 ->
          choose.using(
              "sum of decimals",
              "select segment, sum(price), avg(price) from "
                  + rows
                  + " group by segment order by segment");
      case 1 ->
          "select day, count(*) n, max(segment) from "
              + rows
              + " group by day order by n, day + 0 limit 20";
      case 4 ->
          choose.using(
              "wide sort",
              "select sum(length(t)) from (select lag(t) over (partition by k order by ticket) t from (select k, ticket, repeat(title, 6) t from %s))"
                  .formatted(rows));
      case 6 ->
          choose.using(
              "rollup",
              "select segment, day % 7, sum(price), count(*) from "
                  + rows
                  + " group by rollup(segment, day % 7)");
      case 7 ->
          choose.using(
              "semi join",
              "select count(*), max(title) from items where k in (select k from "
                  + where("sales", "true", "day < 300")
                  + ")");
      case 8 ->
          choose.using(
              "totals of one table",
              "select (select sum(price) from sales where day < 100), (select sum(price) from sales where day > 300), (select count(price) from sales where day = 7)");
      case 9 ->
          choose.using(
              "having",
              "select count(*), max(h) from sales join (select ticket from accounts group by ticket having max(kind) < %d) using (ticket)"
                  .formatted(random.nextInt(12)));
      case 2, 3 ->
          choose.using(
              "UDF after a join",
              "select sum(" + SqlWorker.TASK_UDF + "(h, segment)) from " + rows);
      default ->
          choose.using("sum of decimals", "select count(*), sum(price), max(segment) from " + rows);
    };
  }

  /** It has the columns of {@code sales}, and a segment and a title. */
  private String joins() {
    String sales = "sales";
    if (choose.oneIn(4) || observed.equals("returns")) {
      sales =
          "(select sales.* from sales %s join %s using (ticket))"
              .formatted(
                  choose.pick(List.of("inner", "left", "left semi", "left anti")),
                  where("returns", "true", "reason = 3", "reason >= 0", "reason < 20"));
    }
    String items =
        isSelective
            ? where("items", "segment = 7", "segment < 5")
            : where(
                "items",
                "true",
                "true",
                "segment = 7",
                "segment < 100",
                "segment >= 0",
                "segment = -1",
                COSTLY,
                COSTLY);
    String type = choose.pick(List.of("inner", "inner", "inner", "left", "right", "full"));
    features.add(type + " join");
    String joined =
        choose.oneIn(3)
            ? "%s %s join %s using (k)".formatted(items, type, sales)
            : "%s %s join %s using (k)".formatted(sales, type, items);
    String days =
        hasNoDay
            ? where("days", "month = 14")
            : where("days", "month = 3", "month < 11", "month >= 0");
    return hasNoDay || choose.oneIn(3) ? joined + " join " + days + " using (day)" : joined;
  }

  private String where(String table, String... conditions) {
    return "(select * from %s where %s)"
        .formatted(
            table.equals(observed) ? FuzzedJob.OBSERVED : table, choose.pick(List.of(conditions)));
  }
}
